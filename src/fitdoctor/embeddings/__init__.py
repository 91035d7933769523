"""Internal. Texts and images as vectors from a frozen pretrained encoder. Only `networks.py` imports torch."""

from fitdoctor.embeddings.api import embeddings_of, seconds_to_encode
from fitdoctor.embeddings.items import ItemKind, columns_holding, item_frame
from fitdoctor.embeddings.sources import DEFAULTS, EncoderFiles, UnavailableError, locate

__all__ = [
    "DEFAULTS",
    "EncoderFiles",
    "ItemKind",
    "UnavailableError",
    "columns_holding",
    "embeddings_of",
    "item_frame",
    "locate",
    "seconds_to_encode",
]
