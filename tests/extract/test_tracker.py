import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcfdnet.extract.detection import Detection, Flaw, Moment
from tcfdnet.extract.tracker import follow as follow_moments

FPS = 10


def follow(frames, fps):
    return follow_moments((Moment(number, number / fps, seen) for number, seen in enumerate(frames)), fps)


def blob(people):
    """What a camera sees of `people`, each (name, x, shade) and 100 pixels tall, as one detection."""
    names, xs, shades = zip(*people, strict=True)
    box = np.array([[min(xs) - 15, 0], [max(xs) + 15, 100]])
    bulk = 0.2 * (1 + np.ptp(xs) / 30)
    return Detection(np.array(names), box.mean(axis=0), box, 100, 100, 0.06, bulk, np.array([np.mean(shades)]))


def walks(*paths, shades=(0, 0, 0)):
    """For each track, the names in its kept frames. People within 30 pixels are seen as one."""
    frames = []
    for xs in zip(*paths, strict=True):
        groups = []
        for x, name in sorted((x, name) for name, x in enumerate(xs) if not np.isnan(x)):
            if not groups or x - groups[-1][-1][1] > 30:
                groups.append([])
            groups[-1].append((name, x, shades[name]))
        frames.append([blob(group) for group in groups])
    return [[tuple(seen.data) for seen in track.kept] for track in follow(frames, FPS) if len(track.kept) > 4]


def line(start, speed, frames=50):
    return start + speed * np.arange(frames, dtype=float)


def test_a_track_survives_a_second_out_of_sight_but_not_three():
    path = line(0, 8, 60)
    path[15:25] = np.nan
    assert walks(path) == [[(0,)] * 50]
    path[15:45] = np.nan
    assert walks(path) == [[(0,)] * 15] * 2


def test_a_doubtful_return_ends_the_rivals_track_too():
    """Two look-alikes vanish; one is next seen where either could be, and the other a little later."""
    one, other = line(0, 4), line(190, -4)
    one[18:28] = other[18:23] = np.nan
    one[28:] += 40
    other[23:] = line(98, -8, 27)
    assert {found[0] for found in walks(one, other)} == {(0,), (1,)}
    assert all(len(set(found)) == 1 for found in walks(one, other))
    assert len(walks(one, other)) == 4


def test_a_pair_is_no_walk_even_while_one_hides_the_other():
    frames = [[blob([(0, x, 0)])] for x in line(0, 8)]
    for (detection,) in frames[30:40]:
        detection.plural = True
    assert [track.kept for track in follow(frames, FPS)] == [[]]


@given(st.floats(4, 10), st.floats(-10, -4), st.floats(-40, 40))
def test_look_alikes_who_cross_keep_their_tracks(one, other, offset):
    found = walks(line(-25 * one, one), line(offset - 25 * other, other))
    assert sorted(map(set, found), key=min) == [{(0,)}, {(1,)}]
    assert min(map(len, found)) > 38


def test_people_who_meet_and_turn_back_are_not_swapped():
    approach = -10 - 8 * np.abs(line(-25, 1))
    for walk in walks(approach, -approach, shades=(0, 2)):
        assert len(set(walk)) == 1


def test_someone_else_who_steps_out_where_one_vanished_is_a_new_track():
    one, other = line(0, 8), line(0, 8)
    one[20:], other[:26] = np.nan, np.nan
    assert walks(one, other, shades=(0, 2)) == [[(0,)] * 20, [(1,)] * 24]


def test_a_pair_who_enter_as_one_are_left_out_until_they_part():
    found = walks(line(0, 8), line(15, 8.8))
    assert sorted(map(set, found), key=min) == [{(0,)}, {(1,)}]


def test_standing_is_left_out_and_never_piles_up():
    places = np.r_[line(0, 8, 20), np.full(1000, 160), line(160, 8, 20)]
    (track,) = follow(([blob([(0, x, 0)])] for x in places), FPS)
    assert 40 <= len(track.kept) <= 48
    assert track.left_out == {Flaw.STILL: 1040 - len(track.kept)}
