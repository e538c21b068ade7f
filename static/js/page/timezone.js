// The server writes times in the zone that this cookie names.
const zone = encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone);
document.cookie = `timezone=${zone}; path=/; max-age=31536000; samesite=lax`;
