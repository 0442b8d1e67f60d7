"""Local matching: pictures rank by how many of the query's features have a nearest neighbour in them."""

import numpy as np
import pydantic

from gridsearch_core.plugin import Collection, Matches, Query, Scores

from ..lib.matching.reach import NearestScorer


class NeighbourVotes(NearestScorer):
    """Each query feature gives one vote to every picture that holds one of its nearest stored features."""

    neighbours: int = pydantic.Field(20, ge=1, le=10_000)
    """For each query feature, in the whole collection."""

    def needs(self) -> set[str]:
        return {"distances", "points"}

    def provides(self) -> set[str]:
        return {"matches"}

    def count(self, rows: int) -> int:
        return self.neighbours

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field, matches, votes = collection.fields[self.field], [], [np.zeros((2, 0), np.int32)]
        for number, example in enumerate(query.positives):
            if field.name not in example.rows:
                continue
            found = self.nearest(collection, example, self.neighbours)
            nearness = 1 - found.distance / (2 * found.radius[found.feature])
            matches.append(Matches(field, number, found.feature, found.picture, found.row, nearness))
            # The vote goes to the cell of the nearest in each picture.
            order = np.argsort(found.distance, kind="stable")
            voters = found.picture.astype(np.int64) << 32 | found.feature
            voting = order[np.unique(voters[order], return_index=True)[1]]
            votes.append(np.stack([found.picture[voting], found.row[voting]]))
        picture, row = np.concatenate(votes, axis=1)
        return Scores(field, picture, field.cells(picture, row), np.ones(len(row), np.float32), (), tuple(matches))
