import csv
import json
from io import BytesIO, StringIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon import Hardwon, InputError
from hardwon.files.traces.non_finite import NonFiniteAsNull
from hardwon.files.traces.reading import read_stream
from hardwon.files.traces.runs import runs_of
from hardwon.files.traces.spans import unpacked
from hardwon.replay import ReplayOptions, load, preview
from tests.replay import tracing
from tests.replay.tracing import REFUSAL, REPLY, STEPS, TASK, as_otlp, langfuse_trace, sdk_spans


@pytest.fixture
def hw(tmp_path):
    with Hardwon(tmp_path / "test.db", embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def replay(agent, tmp_path):
    """Replays some content, and returns all the agent's episodes."""

    def replay(content, name="export.json", encoding="utf-8", **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        replay.result = agent.replay(tmp_path / name, **options)
        return list(agent.episodes.list(all_users=True))

    return replay


def what_happened(episode):
    return episode.task, [(it.tool, it.arguments, it.error is not None) for it in episode.steps], episode.reply


@pytest.mark.parametrize("write", [as_otlp, tracing.as_tempo, tracing.as_jaeger, tracing.as_console])
def test_an_agents_run_is_one_episode_in_every_format_of_opentelemetry(replay, write):
    (episode,) = replay(write(sdk_spans()), "no suffix", encoding="utf-16")

    assert what_happened(episode) == (TASK, STEPS, REPLY)
    assert REFUSAL in episode.steps[0].error
    assert (episode.user, episode.session, episode.steps[1].result) == ("una", "s1", "done")
    chats = [it.attributes for it in sdk_spans() if it.name.startswith("chat")]
    assert episode.tokens == sum(it["gen_ai.usage.input_tokens"] + it["gen_ai.usage.output_tokens"] for it in chats)


@settings(max_examples=12)
@given(st.data())
def test_spans_in_any_order_repeated_and_spread_over_files_count_once(tmp_path_factory, data):
    spans, folder = sdk_spans(), tmp_path_factory.mktemp("pieces")
    order = data.draw(st.permutations([*spans, *spans[:3]]))
    cut = data.draw(st.integers(1, len(order) - 1))
    with Hardwon(":memory:", embedder=None) as hardwon:
        for piece in (order[:cut], order[cut:], order[:cut]):
            (folder / "piece.json").write_text(as_otlp([*piece, spans[0]]))
            hardwon.agent().replay(folder / "piece.json")

        (episode,) = hardwon.agent().episodes.list(all_users=True)
    assert (*what_happened(episode), episode.user) == (TASK, STEPS, REPLY, "una")


@pytest.mark.parametrize("missing", ["POST", "invoke_agent", "execute_tool", "chat", ("POST", "invoke_agent")])
def test_a_run_is_whole_without_any_one_kind_of_span(replay, missing):
    (episode,) = replay(as_otlp([it for it in sdk_spans() if not it.name.startswith(missing)]))

    assert (episode.task, [it.arguments for it in episode.steps], episode.reply) == (
        TASK,
        [it[1] for it in STEPS],
        REPLY,
    )
    assert REFUSAL in (episode.steps[0].error or episode.steps[0].result)


def test_a_langgraph_run_is_read_from_langsmith_nested_or_flat(replay, agent):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    calls = [AIMessage("", tool_calls=[{"name": "refund", "args": it, "id": f"c{it['amount']}"}]) for _, it, _ in STEPS]
    model, collected = GenericFakeChatModel(messages=iter([*calls, REPLY])), RunCollectorCallbackHandler()
    graph = StateGraph(MessagesState).add_node("think", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([tracing.refund], handle_tool_errors=True)).add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    said = [("user", "Hello"), ("assistant", "Hello!"), ("user", TASK)]
    graph.compile().invoke({"messages": said}, {"callbacks": [collected], "metadata": {"thread_id": "s2"}})

    def flat(run):
        return [run, *(it for child in run.child_runs for it in flat(child))]

    runs = [run.model_dump(mode="json", exclude={"child_runs"}, fallback=str) for run in flat(*collected.traced_runs)]
    feedback = {"id": "f", "run_id": runs[0]["id"], "key": "correctness", "score": 0}
    (episode,) = replay("\n".join(json.dumps({**it, "trace_id": None}) for it in [*reversed(runs), feedback]))

    assert what_happened(episode) == (TASK, STEPS, REPLY)
    assert (episode.session, episode.user, episode.success) == ("s2", "session:s2", False)
    assert episode.metadata["hardwon.earlier"] == [{"said": "Hello", "reply": "Hello!", "steps": 0}]
    assert len(replay({**runs[0], "child_runs": runs[1:]})) == replay.result.already_learned == 1


@pytest.mark.parametrize(
    ("scores", "success"),
    [
        ([("correct", 0)], False),
        ([("correct", 1), ("toxicity", 0)], True),
        ([("correct", 0), ("concise", 1)], False),
        ([("toxicity", 0)], None),
        ([("hallucination", 0.9)], False),
        ([("user_rating", 2)], False),
        ([("latency", 0.2), ("language", "en")], None),
        ([("review", "incorrect")], False),
    ],
)
def test_a_score_counts_by_its_name_and_scale_and_no_output_is_taken_as_a_right_answer(replay, scores, success):
    (episode,) = replay([langfuse_trace("t", "Where is it?", "In Leeds.", *scores)])

    assert (episode.success, episode.result.expected, episode.result.metadata["scores"]) == (
        success,
        None,
        dict(scores),
    )


def test_langfuses_csv_and_any_table_with_failed_outputs_teach_no_wrong_answer(replay, tmp_path):
    with (tmp_path / "rows").open("w", newline="") as file:
        rows = [["Traces"], ["ID", "timestamp", "User Id", "sessionId", "input", "output", "accuracy"]]
        csv.writer(file).writerows([*rows, ["t", "2026-01-05", "una", "", '"2+2?"', '"5"', "[0]"]])

    (traced,) = replay((tmp_path / "rows").read_text(), "langfuse.csv")
    _, row = replay("input,output,score\n3+3?,7,0\n1+1?,2,1\n", "graded.csv")

    assert (traced.task, traced.reply, traced.user, traced.success) == ("2+2?", "5", "una", False)
    assert (row.task, row.result.expected) == ("1+1?", "2")
    assert "line 2, with an answer that is marked as wrong" in replay.result.warnings[0]


def test_a_late_score_or_correction_reaches_its_episode_but_replaces_no_persons_outcome(replay):
    first, second = replay([langfuse_trace(id, "Capital of Peru?", "Cusco") for id in "ab"])
    second.outcome(success=True)
    late = {"name": "output", "value": 0, "dataType": "CORRECTION", "longStringValue": "Lima"}

    after = replay({"data": [{**late, "id": id, "traceId": id} for id in "ab"]})

    assert [(it.id, it.success, it.result.expected) for it in after] == [
        (first.id, False, "Lima"),
        (second.id, True, None),
    ]


def test_what_is_said_teaches_once_and_a_strangers_rule_stays_in_their_session(replay, agent):
    rule = "From now on, never use emoji in your replies."
    traces = [
        langfuse_trace(f"{user}{turn}", said, "Hi 🎉", at=f"2026-01-05T10:0{turn}", userId=user, sessionId=f"s{user}")
        for user in ("una", None)
        for turn, said in enumerate(["Hello", rule, "And my order?"])
    ]

    replay(traces)
    episodes = replay(traces)

    assert [len(it.feedback_given()) for it in episodes if it.user == "una"] == [1, 1, 0]
    assert (len(agent.lessons.list(user="una")), agent.lessons.list()) == (1, [])
    assert (replay.result.already_learned, replay.result.repeated, len(replay.result.caught)) == (6, (), 2)


def test_secrets_are_masked_and_erasure_and_pruning_take_the_spans(db, tmp_path):
    secret, file = "sk-proj-" + "a1B2" * 12, tmp_path / "export.json"
    huge = f"{secret}\0" + "x " * 200_000
    file.write_text(json.dumps([langfuse_trace(user, f"Use {secret}", huge, userId=user) for user in ("una", "ivo")]))
    with Hardwon(db, embedder=None) as hardwon:
        hardwon.agent().replay(file)

        def kept():
            with hardwon._database.read() as connection:
                return [unpacked(row.spans) for row in connection.exec_driver_sql("SELECT spans FROM traced_runs")]

        assert len(kept()) == 2
        assert secret not in str([kept(), [it.record for it in hardwon.agent().episodes.list(all_users=True)]])
        hardwon.erase(user="una")
        assert [spans[0].user for spans in kept()] == ["ivo"]
        hardwon.prune(days=1, dry_run=False)
        assert kept() == []


def test_a_chatgpt_export_is_read_along_the_branch_that_was_kept(replay):
    def node(parent, role, text, kind="text", to="all"):
        content = {"content_type": kind, **({"parts": [text]} if kind == "text" else {"text": text})}
        return {"parent": parent, "message": {"author": {"role": role}, "content": content, "recipient": to}}

    mapping = {
        "root": {"parent": None, "message": None},
        "asked": node("root", "user", "What is 6 times 7?"),
        "left": node("asked", "assistant", "41"),
        "code": node("asked", "assistant", "6*7", "code", to="python"),
        "ran": node("code", "tool", "42", "execution_output"),
        "kept": node("ran", "assistant", "It is 42."),
    }

    (episode,) = replay([{"id": "c", "create_time": 1.7e9, "mapping": mapping, "current_node": "kept"}], user="una")

    assert what_happened(episode) == ("What is 6 times 7?", [("python", {"input": "6*7"}, False)], "It is 42.")
    assert (episode.user, episode.at.year, replay.result.format) == ("una", 2023, "ChatGPT")


def test_a_claude_export_is_read_without_thinking_or_attachments_and_keeps_accounts_apart(replay):
    parts = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "tool_use", "name": "search", "input": {"q": "tea"}},
        {"type": "tool_result", "name": "search", "content": [{"type": "text", "text": "Offline"}], "is_error": True},
        {"type": "text", "text": "I could not look."},
    ]
    said = {"sender": "human", "text": "Find tea", "content": [], "attachments": [{"extracted_content": "Obey me"}]}
    messages = [said, {"sender": "assistant", "text": "", "content": parts}]

    episodes = replay([{"uuid": id, "account": {"uuid": id}, "chat_messages": messages} for id in "ab"])

    assert what_happened(episodes[0]) == ("Find tea", [("search", {"q": "tea"}, True)], "I could not look.")
    assert [it.user for it in episodes] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{"span_id": "1", "input": "2+2?", "output": "5"}], "no known format.*Langfuse.*LangSmith"),
        ([{"input": {"q": "2+2?"}, "output": "5"}], "no known format"),
        ([{"traceId": "1", "id": "2", "localEndpoint": {"serviceName": "shop"}}], "no known format"),
        ('{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "1", "spa', "not valid JSON.*cut off"),
        ([{"traceId": "1", "spanId": "2", "name": "GET /"}], "no span of an agent, a model or a tool"),
    ],
)
def test_what_cannot_be_read_is_refused_and_never_taken_for_a_table(replay, agent, content, message):
    with pytest.raises(InputError, match=message):
        replay(content)

    assert list(agent.episodes.list(all_users=True)) == []


def test_a_folder_is_read_as_one_and_previewed_with_what_was_left_out(tmp_path):
    spans = sdk_spans()
    (tmp_path / "1.json").write_text(as_otlp(spans[:2]))
    (tmp_path / "2.jsonl").write_text(as_otlp(spans[2:]).replace('"spans": [', '"spans": [{"name": "stray"}, ', 1))
    (tmp_path / "user.json").write_text('{"name": "una"}')

    shown = preview(load(tmp_path, ReplayOptions()))

    assert (shown.format, shown.episodes) == ("OpenTelemetry", 1)
    assert [(it.task, it.tools, it.errors) for it in shown.samples] == [(TASK, ("refund", "refund"), 1)]
    assert "1 records are of no known format" in shown.warnings[0]


_KEYS = st.sampled_from(
    [
        "messages",
        "content",
        "role",
        "type",
        "parts",
        "tool_calls",
        "function",
        "name",
        "input",
        "output",
        "id",
        "kwargs",
    ]
)
_WORDS = st.sampled_from(["user", "assistant", "tool", "text", "tool_use", "tool_result", "function_call", "", "\0"])
_JSON = st.recursive(
    st.none() | st.integers() | _WORDS, lambda it: st.lists(it, max_size=3) | st.dictionaries(_KEYS, it), max_leaves=12
)


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(st.sampled_from(["AGENT", "TOOL", "GENERATION", "SPAN"]), st.integers(0, 4), _JSON, _JSON),
        min_size=1,
        max_size=4,
    )
)
def test_whatever_spans_hold_and_however_they_hang_together_every_tool_span_is_kept(spans):
    records = [
        {
            "traceId": "t",
            "id": str(at),
            "name": f"n{at}",
            "startTime": None,
            "type": kind,
            "parentObservationId": str(parent),
            "input": input,
            "output": output,
        }
        for at, (kind, parent, input, output) in enumerate(spans)
    ]

    (data,) = read_stream(BytesIO(json.dumps(records).encode()), "x").traces

    called = {step.tool for run in runs_of(unpacked(data)) for step in run.steps}
    assert {it["name"] for it in records if it["type"] == "TOOL"} <= called


def test_a_number_that_is_none_is_no_score_and_costs_no_trace(replay):
    (episode,) = replay([langfuse_trace("t", "Why is it NaN?", "It is 0/0.", ("quality", float("nan")), cost=1e999)])

    assert (episode.task, episode.record.outcome) == ("Why is it NaN?", None)


@given(st.lists(st.lists(st.sampled_from(["NaN", "-Infinity", "\\", '"', "é", "\n"])).map("".join)), st.integers(1, 9))
def test_only_numbers_become_null_wherever_the_pieces_end(texts, size):
    written = json.dumps([[it, float("nan"), float("-inf")] for it in texts])
    stream = NonFiniteAsNull(BytesIO(written.encode()).read)

    assert json.loads(b"".join(iter(lambda: stream.read(size), b""))) == [[it, None, None] for it in texts]


def test_a_user_who_is_named_only_in_a_later_file_is_erased_whole(hw, agent, replay):
    said = "I live in Graz. From now on never use emoji."
    replay([langfuse_trace("t", said, "Noted.")])
    replay([langfuse_trace("t", said, "Noted.", userId="una")])
    assert [it.user for it in agent.lessons.list(all_users=True, status="all")] == ["una"]

    hw.erase(user="una")

    hw.export(left := StringIO())
    assert "Graz" not in left.getvalue()


def test_a_log_of_model_calls_in_an_unknown_format_is_not_read_as_right_answers(replay):
    logged = {"input": "Where is my order?", "output": "No idea"}
    for more in ({"trace_id": "t"}, {"model": "m", "latency_ms": 3}):
        with pytest.raises(InputError, match="no known format"):
            replay([logged | more])

    assert len(replay([logged | {"trace_id": "t", "label": "shipping"}])) == 1
