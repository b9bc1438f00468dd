"""Which certificates an HTTPS camera may show."""

import re
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

import httpx

from robosight.camera.sources.base import Link, missing

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_NO_CHECK_TIME = 0x200000
"""OpenSSL's X509_V_FLAG_NO_CHECK_TIME."""


def trust(link: Link) -> ssl.SSLContext:
    """Trust the camera's `certificate` alone, or with none the usual authorities and the system's."""
    path = link.config.certificate
    if path is None:
        context = httpx.create_ssl_context()
        context.load_default_certs()
        return context
    try:
        content = path.expanduser().read_bytes()
        certificates = [ssl.PEM_cert_to_DER_cert(pem) for pem in _PEM.findall(content.decode("latin-1"))] or [content]
        shown = _shown(link)
        own = shown in certificates
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=shown if own else b"".join(certificates))
    except (ssl.SSLError, ValueError):
        raise missing("Its `certificate` file holds no certificate, in PEM or DER.") from None
    except OSError as error:
        raise missing(f"Its `certificate` file cannot be read: {error.strerror}.") from None
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if own:  # It stands for the camera by itself. The name and dates in it are the factory's, and seldom right.
        context.check_hostname = False
        context.verify_flags |= _NO_CHECK_TIME
    return context


def why_untrusted(error: BaseException | None, link: Link) -> str | None:
    """Give the cause, and what to do, if a connection failed in TLS."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, ssl.SSLError):
        return None
    if not isinstance(error, ssl.SSLCertVerificationError):
        return f"TLS failed ({error.reason}). Check that this port is the camera's HTTPS port."
    cause = error.verify_message.partition(",")[0].rstrip(".")
    if link.config.certificate:
        return f"Its certificate is not the one in `certificate`, nor valid under it ({cause})."
    return f"Its certificate is not trusted ({cause}). Save it to a file, and set the camera's `certificate` to that."


def _shown(link: Link) -> bytes | None:
    """Give the certificate that the camera shows. Nothing is sent to it yet."""
    url = urlsplit(link.config.source)
    with suppress(OSError, UnicodeError):  # The real connection then fails, and tells why.
        pem = ssl.get_server_certificate((url.hostname or "", url.port or 443), timeout=link.wait_s)
        return ssl.PEM_cert_to_DER_cert(pem)
    return None
