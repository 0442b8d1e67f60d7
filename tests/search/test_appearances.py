from gridsearch_core.plugin import Candidate
from gridsearch_core.search.appearances import appearances
from gridsearch_core.store.entries import Entry


def entry_of(picture):
    """Pictures from 100 are stills. The others are frames of half a second, 50 to a video."""
    if picture >= 100:
        return Entry(f"{picture}.jpg", (9, 9), "digest")
    time = picture % 50 / 2
    place = f"#t={time:.3f}"
    return Entry(f"{picture // 50}#t=.mp4{place}", (9, 9), "digest", span=(time, time + 0.5), place=place)


def joined(matches, guesses=()):
    return appearances([Candidate(n, 0, (0, 0, 1, 1), match=n in matches) for n in (*matches, *guesses)], entry_of)


def test_neighbours_join_under_their_best_frame():
    assert joined([3, 2, 4, 100, 20]) == {3: (1, 2.5), 20: (10, 10.5), 100: None}


def test_a_second_without_the_object_is_bridged_and_no_more():
    assert joined([0, 3]) == {0: (0, 2)}
    assert joined([0, 4]) == {0: (0, 0.5), 4: (2, 2.5)}


def test_videos_do_not_join():
    assert joined([1, 52]) == {1: (0.5, 1), 52: (1, 1.5)}


def test_guesses_neither_lengthen_an_appearance_nor_show_inside_it():
    assert joined([2, 4], [3, 6, 5, 1]) == {2: (1, 2.5), 6: (2.5, 3.5), 1: (0.5, 1)}
