from dataclasses import dataclass, field, replace
from zlib import crc32

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.embedding.embedder import unit
from hardwon.suggestion import Experience, Meanings, Suggested, suggest

TICKETS = {
    "The parcel never turned up at my door": "delivery",
    "Courier left my box at the wrong house": "delivery",
    "Tracking has shown no movement for a week": "delivery",
    "You billed me twice this month": "billing",
    "The invoice shows the wrong VAT number": "billing",
    "Why did my subscription price go up?": "billing",
    "I forgot my password and cannot sign in": "login",
    "The sign-in code never reaches my phone": "login",
    "My account is locked after too many attempts": "login",
}


@dataclass(frozen=True)
class Past:
    id: str
    task: str
    vector: np.ndarray = field(compare=False)
    answer: str | None
    visible: bool
    characters: int = 0


class Learner(Experience):
    """An experience with its embedder."""

    def __init__(self, encode):
        super().__init__(Meanings(encode))

    def learn(self, items):
        self.put(items, np.array([item.vector for item in items]))


def scrambled(texts, dimensions=32):
    """Vectors that mean nothing, the same for the same text."""
    seeds = [crc32(text.encode(errors="surrogatepass")) for text in texts]
    return unit(np.array([np.random.default_rng(seed).normal(size=dimensions) for seed in seeds], np.float32))


def clusters(count, *, answers=6, spread=0.3, noise=0.0, seed=0):
    """Tasks scattered around one point for each answer. A share of them, `noise`, get an answer at random."""
    random = np.random.default_rng(seed)
    kinds = random.integers(answers, size=count)
    centres = scrambled([f"centre {kind}" for kind in range(answers)])
    vectors = unit(centres[kinds] + random.normal(0, spread, (count, 32)).astype(np.float32))
    kinds = np.where(random.random(count) < noise, random.integers(answers, size=count), kinds)
    return [Past(f"{seed}x{row}", f"{seed}x{row}", vectors[row], f"Q{kinds[row]}", True) for row in range(count)]


def holding(items, encode=scrambled):
    experience = Learner(encode)
    experience.learn(items)
    return experience


def recall(item, shared, own=None):
    return suggest(item.task, item.vector, shared, own)


def outcomes(experience, tasks):
    found = [recall(item, experience) for item in tasks]
    right = np.array([one.answer == item.answer for one, item in zip(found, tasks, strict=True)])
    return right, np.array([one.confidence for one in found])


@pytest.fixture
def past(encoder):
    return lambda task, answer=None, id=None: Past(id or task, task, encoder.encode([task])[0], answer, True)


@pytest.fixture
def desk(past, encoder):
    return holding([past(task, answer) for task, answer in TICKETS.items()], encoder.encode)


def test_an_empty_past_suggests_nothing():
    assert recall(clusters(1)[0], Learner(scrambled), Learner(scrambled)) == Suggested(None, 0.0, [])


def test_a_new_task_gets_the_answer_of_those_like_it(desk, past):
    found = recall(past("I was billed two times this month"), desk)

    assert (found.answer, found.nearest[0][0].id) == ("billing", "You billed me twice this month")
    assert 0.5 < found.confidence < 0.95


def test_a_task_unlike_any_seen_gets_a_low_confidence(desk, past):
    assert recall(past("Compose a sonnet about volcanoes"), desk).confidence < 0.1


def test_the_wording_of_an_answer_counts_while_its_examples_are_few(past, encoder):
    def suggestion(first, second):
        items = [past("The blender arrived in pieces", first), past("Send the cash back to my card", second)]
        return recall(past("Damaged goods, refund"), holding(items, encoder.encode)).answer

    assert suggestion("Q1", "Q2") == "Q2"
    assert suggestion("arrived_damaged_goods", "Q2") == "arrived_damaged_goods"


def test_an_item_without_an_answer_is_listed_and_a_hidden_one_only_teaches():
    unanswered, hidden, task = clusters(3, answers=1, spread=0.05)
    experience = holding([replace(unanswered, answer=None)])
    assert recall(task, experience).answer is None

    experience.learn([replace(hidden, visible=False)])

    found = recall(task, experience)
    assert (found.answer, [item.id for item, _ in found.nearest]) == ("Q0", [unanswered.id])


def test_the_nearest_are_the_best_32_of_both_pasts():
    task, *items = clusters(201)

    found = recall(task, holding(items[:150]), holding(items[150:]))

    best = sorted((item.vector @ task.vector for item in items), reverse=True)[:32]
    assert [cosine for _, cosine in found.nearest] == pytest.approx(best, abs=0.005)
    assert [item.vector @ task.vector for item, _ in found.nearest] == pytest.approx(best, abs=0.005)


def test_a_correction_beats_any_number_of_older_duplicates_until_it_is_removed():
    task = clusters(1)[0]
    experience = holding([replace(task, id=str(copy), answer="old") for copy in range(200)])
    assert recall(task, experience).confidence > 0.95

    experience.learn([replace(task, id="fix", answer="new")])
    corrected = recall(task, experience)
    assert (corrected.answer, corrected.nearest[0][0].id) == ("new", "fix")
    assert corrected.confidence < 0.9
    assert recall(replace(task, task="in other words"), experience).answer == "new"

    experience.remove(["fix", "fix", "unknown"])
    assert (recall(task, experience).answer, len(experience)) == ("old", 200)


def test_a_users_close_precedent_beats_the_shared_answer_and_leaves_other_tasks_alone(desk, past, encoder):
    own = holding([past("You billed me twice this month", "key accounts", id="mine")], encoder.encode)
    again = past("You billed me twice in this month")

    assert recall(past("You billed me twice this month"), desk, own).answer == "key accounts"
    assert recall(again, desk, own).answer == "key accounts"
    assert recall(again, desk).answer == "billing"
    assert recall(past("I forgot my password"), desk, own).answer == "login"


def test_a_users_close_precedent_beats_a_crowd_of_closer_shared_ones():
    task, *crowd = clusters(100, answers=1, spread=0.02)
    mine = replace(clusters(1, answers=1, spread=0.07, seed=1)[0], answer="mine")

    found = recall(task, holding(crowd), holding([mine]))

    assert found.answer == "mine"
    assert found.confidence < 0.9


def test_a_users_own_past_alone_teaches_as_much_as_a_shared_one():
    experience = holding(clusters(150))

    for task in clusters(10, seed=1):
        assert recall(task, Learner(scrambled), experience) == recall(task, experience)


def test_streaming_correcting_and_removing_end_where_a_rebuild_does():
    items = clusters(260)
    streamed = Learner(scrambled)
    for item in items:
        recall(item, streamed)
        streamed.learn([item])
    corrected = replace(items[200], answer="Q9")
    streamed.learn([corrected])
    recall(clusters(1, seed=2)[0], streamed)
    streamed.remove([items[3].id])

    rebuilt = holding([*items[:3], *items[4:200], *items[201:], corrected])
    for task in clusters(20, seed=1):
        assert recall(task, streamed) == recall(task, rebuilt)


def forecasts_of(experience):
    experience.calibration(experience.meanings)
    return [(experience.history.entries[row].id, it.signals, it.right) for row, it in experience._forecasts.items()]


@pytest.mark.parametrize("answers", [2, 30])
def test_a_change_to_an_old_item_redoes_every_forecast_that_it_had_a_part_in(answers, monkeypatch):
    monkeypatch.setattr("hardwon.suggestion.experience._RECORD_LENGTH", 40)
    random = np.random.default_rng(answers)
    items = clusters(900, answers=answers)
    for copy in random.choice(900, 150, replace=False):
        items[copy] = replace(items[random.integers(900)], id=f"copy {copy}", answer=f"Q{random.integers(answers)}")
    running = holding(items)
    for step in range(12):
        forecasts_of(running)
        changed = [items.pop(random.integers(len(items))) for _ in range(1 + step % 3)]
        if step % 2:
            running.remove([item.id for item in changed])
        else:
            items += [replace(item, answer="Q1") for item in changed]
            running.learn(items[-len(changed) :])

        assert forecasts_of(running) == forecasts_of(holding(items))


def test_a_change_to_an_old_item_leaves_the_forecasts_that_it_had_no_part_in():
    items = clusters(600, answers=40, spread=0.15)
    experience = holding(items)
    made = len(forecasts_of(experience))

    experience.remove([items[0].id])

    assert len(experience._forecasts) > made / 2


def test_saved_forecasts_are_taken_up_for_the_same_past_and_for_no_other():
    gone, *items = clusters(201)
    running = holding([gone, *items])
    running.remove([gone.id])
    made, saved = forecasts_of(running), running.to_save()
    assert running.to_save() is None

    def restored(past):
        experience = holding(past)
        experience.restore(saved)
        return experience

    same, longer = restored(items), restored([*items, *clusters(5, seed=1)])
    assert len(same._forecasts) == len(longer._forecasts) == len(made)
    same.remove([items[0].id])
    assert forecasts_of(same) == forecasts_of(holding(items[1:]))
    for first in ([], [replace(items[0], answer="Q9")], [replace(items[0], vector=gone.vector)]):
        assert not restored([*first, *items[1:]])._forecasts


_ids = st.sampled_from("abcdefgh")
_puts = st.tuples(_ids, st.sampled_from("tuvwx"), st.sampled_from([None, "", "yes", "no"]), st.booleans())


@given(st.lists(st.one_of(_ids, st.lists(_puts, max_size=5)), max_size=20))
def test_only_the_items_held_matter_and_a_repeated_task_gets_its_newest_answer(steps):
    def near(task):
        return unit(scrambled([task])[0] + 2 * scrambled(["topic"])[0])

    experience, held = Learner(scrambled), {}
    for step in steps:
        if isinstance(step, str):
            experience.remove([step])
            held.pop(step, None)
        else:
            items = [Past(id, task, near(task), answer, visible) for id, task, answer, visible in step]
            experience.learn(items)
            for item in items:
                held.pop(item.id, None)
                held[item.id] = item
        suggest("new", near("new"), experience)

    rebuilt = holding(list(held.values()))
    newest = {item.task: item.answer for item in held.values() if item.answer is not None}
    assert len(experience) == len(held)
    for task in [*"tuvwx", "new"]:
        found = suggest(task, near(task), experience)
        assert found == suggest(task, near(task), rebuilt)
        assert task not in newest or found.answer == newest[task]


def test_it_is_right_more_often_than_the_nearest_neighbour():
    items, tasks = clusters(200), clusters(200, seed=1)
    nearest = np.argmax(np.array([task.vector for task in tasks]) @ np.array([item.vector for item in items]).T, axis=1)

    right, _ = outcomes(holding(items), tasks)

    assert right.mean() > 0.05 + np.mean([items[row].answer == t.answer for row, t in zip(nearest, tasks, strict=True)])


@pytest.mark.parametrize(("spread", "noise"), [(0.2, 0.0), (0.4, 0.0), (0.15, 0.3), (0.15, 1.0)])
def test_the_confidence_matches_how_often_it_is_right(spread, noise):
    experience = holding(clusters(600, spread=spread, noise=noise))

    right, confidence = outcomes(experience, clusters(300, spread=spread, noise=noise, seed=1))

    assert confidence.mean() == pytest.approx(right.mean(), abs=0.08)
    assert np.count_nonzero(~right[confidence >= 0.95]) <= 0.05 * np.count_nonzero(confidence >= 0.95)


def test_duplicates_do_not_raise_the_confidence_in_new_tasks():
    items, tasks = clusters(60), clusters(10, seed=1)
    copies = [replace(item, id=f"{item.id}/{copy}") for copy in range(10) for item in items]

    assert outcomes(holding(copies), tasks)[1] == pytest.approx(outcomes(holding(items), tasks)[1], abs=0.05)


def test_a_repeated_task_whose_answer_keeps_changing_gets_a_low_confidence():
    task = clusters(1)[0]
    tosses = np.random.default_rng(0).choice(["heads", "tails"], 200).tolist()

    experience = holding([replace(task, id=str(index), answer=toss) for index, toss in enumerate(tosses)])

    assert recall(task, experience).confidence == pytest.approx(0.5, abs=0.15)


def test_a_single_known_answer_earns_confidence_slowly_and_only_for_tasks_like_its_own():
    task, *items = clusters(101, answers=1, spread=0.1)

    one, ten, hundred = (recall(task, holding(items[:count])).confidence for count in (1, 10, 100))

    assert one <= 0.5 < ten < 0.95 < hundred < 1
    assert suggest("other", scrambled(["other"])[0], holding(items)).confidence < 0.1


def test_an_answer_with_one_example_is_never_near_certain_however_good_the_record():
    task, example = clusters(2, answers=1, spread=0.01, seed=1)
    others = [item for item in clusters(300, spread=0.05) if item.answer != "Q0"]

    found = recall(task, holding([*others, example]))

    assert found.answer == "Q0"
    assert 0.5 < found.confidence < 0.9


def test_an_embedder_that_finds_all_texts_alike_does_not_make_a_strange_task_familiar(encoder):
    def narrow(texts):
        return unit(np.pad(encoder.encode(texts), ((0, 0), (0, 1)), constant_values=2))

    experience = holding([Past(task, task, narrow([task])[0], label, True) for task, label in TICKETS.items()], narrow)
    familiar, strange = "I was billed two times this month", "Compose a sonnet about volcanoes"

    assert suggest(familiar, narrow([familiar])[0], experience).confidence > 0.5
    assert suggest(strange, narrow([strange])[0], experience).confidence < 0.1


def test_answers_that_never_recur_are_not_embedded_and_get_no_confidence():
    embedded = []

    def encode(texts):
        embedded.extend(texts)
        return scrambled(texts)

    experience = holding([replace(item, answer=f"Reply {item.id}") for item in clusters(400)], encode)

    assert outcomes(experience, clusters(10, seed=1))[1].max() < 0.05
    assert not [text for text in embedded if text.startswith("Reply")]


@pytest.mark.parametrize("dimensions", [1, 8])
@pytest.mark.parametrize(
    ("first", "second", "task"),
    [
        ("我的包裹还没有送到", "我忘记了登录密码", "包裹什么时候送到"),
        ("Посылка не пришла", "Забыл пароль", "Где моя посылка?"),
        ("lost parcel " * 21_000, "\ud800" + "x" * 250_000, "my parcel " * 25_000),
        ("lost parcel", "", "parcel"),
    ],
    ids=["chinese", "russian", "long", "empty"],
)
def test_words_decide_when_the_vectors_say_nothing(first, second, task, dimensions):
    zero = np.zeros(dimensions, np.float32)
    items = [Past("1", first, zero, "delivery", True), Past("2", second, zero, "login", True)]
    experience = holding(items, lambda texts: np.zeros((len(texts), dimensions), np.float32))

    found = suggest(task, zero, experience)

    assert (found.answer, found.nearest) == ("delivery", [(items[1], 0.0), (items[0], 0.0)])
    assert 0 <= found.confidence < 0.5
    assert experience.nbytes < 20_000


def test_a_failing_embedder_leaves_the_past_usable():
    failures = [OSError("offline")]

    def flaky(texts):
        if failures and texts[0].startswith("Q"):
            raise failures.pop()
        return scrambled(texts)

    task, *items = clusters(40)
    experience = holding(items, flaky)
    with pytest.raises(OSError, match="offline"):
        recall(task, experience)

    assert recall(task, experience) == recall(task, holding(items))


def test_removing_everything_gives_the_memory_back():
    items = clusters(50)
    experience = holding(items)
    recall(clusters(1, seed=1)[0], experience)

    experience.remove(item.id for item in items)

    assert (len(experience), experience.nbytes) == (0, experience.meanings.nbytes)
