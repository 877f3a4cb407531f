"""Which of a folder's files to import, and the labels that its folders give them."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from huntaway import images
from huntaway.errors import InvalidInput
from huntaway.folder_walk import is_litter
from huntaway_annotator.labels.class_book import MAX_CLASSES, spelling, tidy
from huntaway_annotator.transfer import file_names


def image_paths(paths: Iterable[str], starts: Mapping[str, bytes]) -> list[str]:
    """Those that start as images or are named so. Shuffled, the same way every time."""
    found = sorted(
        path
        for path in set(paths)
        if (images.named_as_image(path) or images.has_signature(starts.get(path, b"")))
        and not is_litter(path)
    )
    random.Random(0).shuffle(found)
    return found


def folder_labels(paths: Sequence[str], level: int) -> dict[str, str]:
    """Each image's folder at this level, counted from 1. Level 0 insists that there is only one."""
    if level < 0:
        raise InvalidInput(f"The class level is {level}; it must be 1 or more.")
    folders = {path: path.split("/")[:-1] for path in sorted(paths)}
    if not level and (deep := next((path for path in folders if len(folders[path]) > 1), None)):
        choices = " or ".join(f"{number} for {name!r}" for number, name in enumerate(folders[deep], 1))
        raise InvalidInput(f"{deep} is in nested folders. Say which level names its class: {choices}.")
    index = max(level, 1) - 1
    names = {path: file_names.unescape(parts[index]) for path, parts in folders.items() if len(parts) > index}
    if paths and not names:
        raise InvalidInput(
            f"No image is in a folder at level {index + 1}, so folders cannot name the classes."
        )
    return names


def one_spelling_each(names: Mapping[str, str]) -> dict[str, str]:
    """The same labels, with each class spelt as it most often is."""
    counts = Counter(names.values())
    usual: dict[str, str] = {}
    for name, _ in counts.most_common():
        usual.setdefault(spelling(name), tidy(name))
    if len(usual) > MAX_CLASSES:
        raise InvalidInput(f"The labels name {len(usual):,} classes; the limit is {MAX_CLASSES:,}.")
    respelt = {name: usual[spelling(name)] for name in counts}
    return {path: respelt[name] for path, name in names.items()}
