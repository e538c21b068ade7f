"""py3langid's model, cut down so that every process can afford a copy.

As it comes, the model takes over 90 MB. Import this module only when a text must be classified, because numpy
alone takes 15 MB.
"""

from array import array
from collections.abc import Collection

from py3langid.langid import MODEL_DIR, MODEL_FILE, LanguageIdentifier
from py3langid.modelio import load_model

_BLOCK_LENGTH = 16


class CompactTable:
    """Reads like the array that it was made from, but stores equal blocks of numbers only once."""

    def __init__(self, numbers: "array[int]") -> None:
        self._numbers = array(numbers.typecode)
        self._block_starts = array("I")
        start_of_block: dict[bytes, int] = {}
        for position in range(0, len(numbers), _BLOCK_LENGTH):
            block = numbers[position : position + _BLOCK_LENGTH].tobytes()
            if block not in start_of_block:
                start_of_block[block] = len(self._numbers)
                self._numbers.frombytes(block)
            self._block_starts.append(start_of_block[block])

    def __getitem__(self, position: int) -> int:
        return self._numbers[self._block_starts[position // _BLOCK_LENGTH] + position % _BLOCK_LENGTH]


def load_identifier(languages: Collection[str]) -> LanguageIdentifier:
    """It answers exactly as py3langid does after `set_languages`, which keeps the whole model in memory."""
    weights, priors, labels, transitions, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    columns = [column for column, label in enumerate(labels) if label in languages]
    # Each large original is replaced before the next step, so that its memory goes back to the system.
    weights = weights[:, columns]
    features = array("i", features)
    transitions = CompactTable(transitions)
    kept_labels = [labels[column] for column in columns]
    return LanguageIdentifier(
        weights, priors[columns], kept_labels, transitions, features, norm_probs=True, tk_row=rows
    )
