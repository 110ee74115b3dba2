"""Turn a decoder's exception into a cause that a user can act on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from likecase import limits
from likecase.errors import LikecaseError, UnreadableError


@contextmanager
def explained() -> Iterator[None]:
    """Raise any error in the block as UnreadableError: on damage, decoders raise every kind."""
    try:
        yield
    except LikecaseError:
        raise
    except FileNotFoundError:
        raise UnreadableError("there is no such file") from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"it has more than {limits.PIXELS:,} pixels") from None
    except MemoryError:
        raise UnreadableError("there is not enough memory to read it") from None
    except NotImplementedError as error:
        raise UnreadableError(f"it is stored in an unsupported way ({_cause(error)})") from None
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableError(f"it cannot be opened ({error.strerror})") from None
        raise UnreadableError(f"it is damaged ({_cause(error)})") from None


def _cause(error: Exception) -> str:
    # What a library quotes may be bytes of a header, and so of a name.
    text = re.sub(r"""b'.*'|b".*"|(?<=: )'.*'""", "…", " ".join(str(error).split()))
    return text.rpartition("plugins: ")[2][:160] or type(error).__name__
