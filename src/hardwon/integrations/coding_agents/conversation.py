"""The hooks around a turn: brief at the start and at each prompt, learn from the person, and store the turn."""

import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hardwon.files.transcripts import Event, own_prompt, read_transcript
from hardwon.integrations.coding_agents import briefings, learning, unread
from hardwon.integrations.coding_agents.in_force import rules_in_force
from hardwon.integrations.coding_agents.journal import Journal, log_failure
from hardwon.integrations.coding_agents.places import Project, private_folder
from hardwon.integrations.coding_agents.unread import Words
from hardwon.records.identity import new_id
from hardwon.records.inputs import UNSTORABLE
from hardwon.records.secrets import mask

_SPEAKS_OF_A_STOP = re.compile(r"(?i)hardwon|\brule|hook|block|stopp|denied|allow|permi[st]")
_ALLOWED = {
    "call": "hardwon allows one call against “{rule.text}”.",
    "in part": "hardwon allows that for this turn, but keeps “{rule.text}”, which says more. "
    "To reword it: hardwon rules lift {rule.id}, and say the new rule.",
}
_MAX_PROMPT = 50_000
_MAX_TAIL = 20_000_000
"""Bytes of a transcript that one hook reads."""


class Conversation:
    def __init__(self, journal: Journal, project: Project, event: Mapping[str, Any]) -> None:
        self._journal, self._project, self._event = journal, project, event
        transcript = event.get("transcript_path")
        self._transcript = Path(transcript) if transcript and Path(transcript).is_file() else None
        is_codex = "turn_id" in event or "rollout-" in str(transcript)
        self._client = "codex" if is_codex else "claude"

    def answer(self) -> tuple[str, str]:
        """What the agent is given, and what the person is told."""
        name = self._event["hook_event_name"]
        Path(private_folder("fired"), unread.file_name(self._client, self._project.name)).touch()
        if name == "SessionStart":
            return self._start()
        self._note_refusals()
        if name == "UserPromptSubmit":
            return self._prompt()
        if name == "Stop":
            self._journal.add("reply", text=storable(self._event.get("last_assistant_message") or ""))
        told = self._learn()
        from hardwon.integrations.coding_agents.turns import store_turns

        store_turns(self._journal, ended=name == "SessionEnd")
        return "", told

    def _start(self) -> tuple[str, str]:
        if self._event.get("source") != "resume":
            self._journal.add("emptied")
        told = self._learn()
        return self._brief(None), told

    def _prompt(self) -> tuple[str, str]:
        from hardwon.integrations.coding_agents.permissions import permissions_in

        journal, text = self._journal, storable(own_prompt(self._event["prompt"]))
        turn = str(self._event.get("prompt_id") or self._event.get("turn_id") or new_id("turn"))
        # With hooks for both the project and the person, each prompt arrives twice.
        if not text or any((it["turn"], it["text"]) == (turn, text) for it in journal.of("prompt")):
            return "", ""
        steps = journal.of("step", since="prompt")
        # If the agent found another way and says nothing of the stop, "yes" answers something else.
        is_raised = any(_SPEAKS_OF_A_STOP.search(it["text"]) for it in journal.of("reply", since="prompt"))
        stopped: list[str] = next(
            (it["broke"] for it in reversed(steps if is_raised else steps[-1:]) if "broke" in it), []
        )
        refused = steps[-1] if steps and steps[-1].get("refused") and not steps[-1].get("error") else None
        journal.add("prompt", text=text, turn=turn, episode=new_id("epi"), project=self._project.name)
        rules = rules_in_force(self._project.name, journal.session)
        permissions = permissions_in(text, rules, stopped)
        for it in permissions:
            journal.add("allowed", check=it.check, for_the_turn=it.lasts != "call")
        lifts = list({it.lesson for it in permissions if it.lasts == "for good"})
        unread.keep(self._words(text, turn, refused)._replace(lifts=lifts, permits=[it.words for it in permissions]))
        told = self._learn()
        given = {it.lesson: it.lasts for it in permissions}
        notes = [_ALLOWED[given[it.id]].format(rule=it) for it in rules if given.get(it.id) in _ALLOWED]
        return self._brief(text), " ".join([told, *notes]).strip()

    def _words(self, text: str, turn: str, refused: Mapping[str, Any] | None) -> Words:
        call = (refused["tool"], refused["arguments"]) if refused else None
        return Words(text, self._project.name, self._project.root, self._journal.session, turn, time.time(), call)

    def _learn(self) -> str:
        try:
            return learning.learn_all(self._journal, self._project.name)
        except Exception as error:  # noqa: BLE001 - the rules that are stored must still be served
            log_failure(self._event["hook_event_name"], error)
            return "hardwon could not learn from a prompt just now, and will try again. `hardwon doctor` says why."

    def _brief(self, prompt: str | None) -> str:
        briefed, said = (self._journal.of(kind, since="emptied") for kind in ("served", "said"))
        held, is_first = {id for it in (*briefed, *said) for id in it["lessons"]}, not briefed
        rules = [it for it in rules_in_force(self._project.name, self._journal.session) if it.id not in held]
        rules = briefings.without_those_in_files(rules, self._project.root, self._client)
        text, served = briefings.compose(rules, prompt, is_first=is_first)
        if text:
            self._journal.add("served", lessons=served)
        return text

    def _note_refusals(self) -> None:
        """No hook tells of a call that the person refused, or in Codex of one that failed. The transcript does."""
        if self._transcript is None:
            return
        size, marks = self._transcript.stat().st_size, self._journal.of("read")
        self._journal.add("read", up_to=size)
        ran = {it["id"] for it in self._journal.of("step")}
        calls: dict[str, Event] = {}
        for event in read_transcript(self._transcript, max(marks[-1]["up_to"], size - _MAX_TAIL)) if marks else ():
            if event.kind == "call":
                calls[event.id] = event
            elif (call := calls.get(event.id)) and event.kind == "result" and event.text and self._client == "codex":
                self._journal.add(
                    "failed",
                    id=event.id,
                    command=storable(str(call.arguments.get("command")))[:200],
                    error=storable(event.text[:2_000]),
                )
            elif call and event.kind == "refusal" and event.id not in ran:
                # A tool that ran could have written these words itself.
                words = storable(event.text)
                self._journal.add_step(
                    event.id, call.tool, call.arguments, call.folder, refused=True, error=words or None
                )
                if words:
                    unread.keep(self._words(words, event.id, self._journal.of("step")[-1]))


def storable(text: str) -> str:
    """The middle of a very long prompt is pasted."""
    ends = text if len(text) <= _MAX_PROMPT else f"{text[: _MAX_PROMPT // 2]}\n…\n{text[-_MAX_PROMPT // 2 :]}"
    return mask(UNSTORABLE.sub("", ends))
