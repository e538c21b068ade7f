"""Uploading and serving files."""

import mimetypes
import re
from collections.abc import Iterator

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api_base import OrganizationView
from accounts.callers import access
from core import limits
from core.api.plumbing import validated
from core.bodies import admit_body, takes_large_body
from timeline import files
from timeline.models import Attachment

_INLINE = files.INLINE_IMAGES | files.INLINE_AUDIO | files.INLINE_VIDEO
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_SANDBOX = "default-src 'none'; media-src 'self'; img-src 'self'; sandbox allow-same-origin"
_CHUNK_BYTES = 256 * 1024


class UploadSerializer(serializers.Serializer):
    file = serializers.FileField()


class FilePartSerializer(serializers.Serializer):
    type = serializers.CharField(help_text="`image` or `file`.")
    url = serializers.CharField()
    mediaType = serializers.CharField()
    filename = serializers.CharField(required=False)
    size = serializers.IntegerField()


@takes_large_body
class UploadView(OrganizationView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        summary="Upload a file for a reply", request=UploadSerializer, responses={201: FilePartSerializer}
    )
    def post(self, request: Request) -> Response:
        admit_body(request._request, limits.UPLOAD_BODY_BYTES)
        upload = validated(UploadSerializer, request.data)["file"]
        return Response(files.store_upload(self.caller.organization, upload, upload.content_type), status=201)


class FileView(OrganizationView):
    @extend_schema(summary="Download a file", responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, file_id: str) -> HttpResponseBase:
        attachment = access(files.viewable_files(), self.caller.organization, file_id)
        size = attachment.size or 0
        # Players ask for ranges in order to seek, and Safari plays nothing without them.
        wanted = _wanted_range(request.headers.get("Range", ""), size)
        if wanted is not None and not wanted:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
        span = wanted or range(size)
        inline = attachment.media_type in _INLINE
        name = attachment.filename or attachment.pk + (mimetypes.guess_extension(attachment.media_type) or "")
        headers = {
            "Content-Type": attachment.media_type if inline else "application/octet-stream",
            "Content-Disposition": content_disposition_header(not inline, name) or "",
            "Content-Length": str(len(span)),
            "Content-Security-Policy": _SANDBOX,
            "Accept-Ranges": "bytes",
            "Cache-Control": "private, max-age=3600",
            "Vary": "Cookie, Authorization",
        }
        if wanted:
            headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
        return StreamingHttpResponse(_read(attachment, span), status=206 if wanted else 200, headers=headers)


def _wanted_range(header: str, size: int) -> range | None:
    match = _RANGE.fullmatch(header)
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(int(last) + 1, size) if last else size)


def _read(attachment: Attachment, span: range) -> Iterator[bytes]:
    with attachment.file.open("rb") as stream:
        stream.seek(span.start)
        for start in span[::_CHUNK_BYTES]:
            yield stream.read(min(_CHUNK_BYTES, span.stop - start))
