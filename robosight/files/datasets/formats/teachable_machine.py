"""A Teachable Machine project: a ZIP of pictures named `mug-!-0.jpg`, and a manifest."""

from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.folders import is_picture
from robosight.files.tree import Tree, common_folders

_MARK = "-!-"


def read(tree: Tree) -> Dataset | None:
    """Give the project's classes, or None if the pictures are not named so."""
    marked = [file for file in tree.files if _MARK in file.path.name and is_picture(file.path)]
    if not marked or 2 * len(marked) < sum(is_picture(file.path) for file in tree.files):
        return None
    dataset, samples = Dataset(["Teachable Machine"]), set(marked)
    manifests = {file.path.parent for file in tree.files if file.path.name == "manifest.json"}
    top = common_folders(folder.parts for folder in manifests)
    for file in tree.files:
        if file in samples:
            # A class named "1/4 nut" becomes a folder in the ZIP.
            parts = file.path.parts[len(top) :] if len(manifests) == 1 else file.path.parts[-1:]
            dataset.add(Item(file, "/".join(parts).rpartition(_MARK)[0]))
        elif file.path.name != "manifest.json":
            dataset.leave_out(file, f'It is not named as a sample is: a label, "{_MARK}" and a number.')
    return dataset
