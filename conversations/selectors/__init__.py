"""Reading: lists, search, pages of items, reports, transcripts and their JSON."""
