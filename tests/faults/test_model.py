"""Any sequence of changes leaves what a dictionary would hold."""

import shutil
import tempfile
from pathlib import Path

import pytest
from faults.harness import checked_contents, contents, create, orphans, put, reopen, save, score_of
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from gridsearch_core import InputError
from gridsearch_core.indexing import vocabulary

NAMES = st.sampled_from("abcdef")
SEEDS = st.integers(0, 20)
METADATA = st.dictionaries(st.sampled_from(["shop", "year"]), st.integers(0, 2) | st.text(max_size=3))


class IndexAndDictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.index = create(self.folder / "index")
        self.other_handle = reopen(self.index.path)
        self.model = {}

    def teardown(self):
        shutil.rmtree(self.folder)

    def some_ids(self, data):
        return data.draw(st.sets(st.sampled_from(sorted(self.model)), min_size=1))

    @rule(name=NAMES, seed=SEEDS)
    def add_or_replace_image(self, name, seed):
        put(self.index, seed, name)
        self.model[name] = score_of(seed), {"seed": seed}

    @rule(seeds=st.dictionaries(NAMES, SEEDS, min_size=1))
    def add_or_replace_files(self, seeds):
        files = {save(self.folder / "photos" / f"{name}.png", seed): seed for name, seed in seeds.items()}
        self.index.add(list(files))
        self.model |= {file: (score_of(seed), self.model.get(file, (0, {}))[1]) for file, seed in files.items()}

    @precondition(lambda self: self.model)
    @rule(data=st.data())
    def remove(self, data):
        ids = self.some_ids(data)
        with pytest.raises(InputError, match="absent"):
            self.index.remove([*ids, "absent"])
        assert self.index.remove(ids) == len(ids)
        self.model = {name: value for name, value in self.model.items() if name not in ids}

    @precondition(lambda self: self.model)
    @rule(data=st.data(), metadata=METADATA)
    def set_metadata(self, data, metadata):
        ids = self.some_ids(data)
        self.index.set_metadata(dict.fromkeys(ids, metadata))
        self.model |= {name: (self.model[name][0], metadata) for name in ids}

    @rule()
    def compact(self):
        self.index.compact()

    @precondition(lambda self: self.index.info().provisional or all(name.endswith(".png") for name in self.model))
    @rule()
    def retrain(self):
        self.index.retrain()

    @rule()
    def reopen(self):
        self.index.close()
        self.index = reopen(self.index.path)
        assert checked_contents(self.index.path) == self.model

    @invariant()
    def they_agree(self):
        assert contents(self.index) == contents(self.other_handle) == self.model
        assert len(self.index) == len(self.model)
        assert not orphans(self.index.path)


@pytest.mark.parametrize("settled_features", [vocabulary.SETTLED_FEATURES, 100])
def test_the_index_equals_a_dictionary(monkeypatch, settled_features):
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", settled_features)
    run_state_machine_as_test(IndexAndDictionary, settings=settings(max_examples=10, stateful_step_count=25))
