"""One change of each kind, with what the index holds before and after it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from faults.harness import create, holding, put, reopen, save, score_of

NAMES = ["create", "first add", "add", "merge", "replace", "add folder", "remove", "remove most", "set metadata"]
NAMES += ["compact", "retrain", "backup"]
FOLDER_SEEDS = range(50, 57)


@dataclass
class Change:
    name: str
    template: Path
    photos: Path
    before: dict
    after: dict

    def prepare(self, path):
        if self.name not in ("create", "backup"):
            shutil.copytree(self.template, path)
        return path

    def run(self, path, progress=None):
        if self.name == "create":
            return create(path).close()
        with reopen(self.template if self.name == "backup" else path, lock_timeout=0) as index:
            return {
                "first add": lambda: put(index, 20),
                "add": lambda: put(index, 20),
                "merge": lambda: put(index, 20),
                "replace": lambda: put(index, 20, "p0"),
                "add folder": lambda: index.add(self.photos, progress=progress),
                "remove": lambda: index.remove(["p0", "p5"]),
                "remove most": lambda: index.remove([f"p{seed}" for seed in range(6)]),
                "set metadata": lambda: index.set_metadata({"p0": {"a": 1}, "p5": {"a": 1}}),
                "compact": lambda: index.compact(progress=progress),
                "retrain": lambda: index.retrain(progress=progress),
                "backup": lambda: index.backup(path),
            }[self.name]()

    def allows(self, found):
        """A folder is added in several commits, and every other change in one."""
        if self.name == "add folder":
            return all(name in found for name in self.before) and all(self.after[n] == found[n] for n in found)
        return found in (self.before, self.after)


def make_change(name, folder):
    # The twelfth picture is the last to bring a new vocabulary, so that later ones make segments of their own.
    seeds = {"create": 0, "first add": 0, "add": 12, "merge": 13, "remove most": 9}.get(name, 14)
    with create(folder / "template", range(seeds)) as index:
        before = holding(*range(seeds))
        if name in ("compact", "retrain"):
            index.remove("p1")
            del before["p1"]
    after = dict(before)
    if name in ("first add", "add", "merge"):
        after |= holding(20)
    elif name == "replace":
        after["p0"] = holding(20)["p20"]
    elif name == "add folder":
        after |= {save(folder / "photos" / f"{seed}.png", seed): (score_of(seed), {}) for seed in FOLDER_SEEDS}
    elif name.startswith("remove"):
        after = holding(*set(range(seeds)) - set((0, 5) if name == "remove" else range(6)))
    elif name == "set metadata":
        after |= {f"p{seed}": (score_of(seed), {"a": 1}) for seed in (0, 5)}
    return Change(name, folder / "template", folder / "photos", before, after)
