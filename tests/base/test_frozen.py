import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from gridsearch_core.base.frozen import quickly_made


@quickly_made
@dataclass(frozen=True)
class Parcel:
    name: str
    weight: float = 1.0
    labels: list = field(default_factory=list)


def test_it_behaves_as_any_frozen_dataclass():
    first, second = Parcel("a"), Parcel(name="a", weight=1.0)
    assert first == second == pickle.loads(pickle.dumps(first)) and first.labels is not second.labels
    assert vars(replace(first, labels=[3])) == {"name": "a", "weight": 1.0, "labels": [3]}
    with pytest.raises(FrozenInstanceError):
        first.name = "b"
    with pytest.raises(TypeError, match=r"Parcel.__init__.*'name'"):
        Parcel()
