"""Measure how much of each request a provider's prompt cache could serve, over a chat of 20 turns.

The agent has a standing rule and a memory for each turn's topic, and learns nothing during the chat. The prompts that
each maker's client sends are compared, as far as the end of the earlier request's last user message.
"""

import json
from itertools import pairwise

import anthropic
import httpx2
import openai

from hardwon import Hardwon
from hardwon.integrations import anthropic as for_anthropic
from hardwon.integrations import openai as for_openai

THINGS = (
    "ladder", "kayak", "mower", "tent", "drill", "kettle", "lamp", "radio", "clock", "rug", "oven", "bicycle", "mirror",
    "desk", "sofa", "piano", "easel", "anvil", "harp", "sledge",
)  # fmt: skip
REPLY, SYSTEM = "It is in the shed.", "Be kind."
_ANSWERS = {
    "completions": {"choices": [{"message": {"role": "assistant", "content": REPLY}, "finish_reason": "stop"}]},
    "responses": {
        "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}]
    },
    "messages": {"type": "message", "content": [{"type": "text", "text": REPLY}], "stop_reason": "end_turn"},
}


def _prompt(body: dict) -> str:
    """As a provider reads it: the system text first, and a lone text as one block."""
    items = [{"role": "system", "content": body.get("system") or body.get("instructions") or ""}]
    items += body.get("messages") or body["input"]
    blocks = ([{"text": it["content"]}] if isinstance(it["content"], str) else it["content"] for it in items)
    return "".join(f"<{it['role']}>{part['text']}" for it, some in zip(items, blocks, strict=True) for part in some)


def chat(hardwon: Hardwon, api: str) -> list[str]:
    agent, sent = hardwon.agent(api), []
    agent.teach("Never use emoji")
    agent.memories.add_many([{"text": f"The {thing} is kept on shelf {at}"} for at, thing in enumerate(THINGS)])

    def provider(request: httpx2.Request) -> httpx2.Response:
        sent.append(_prompt(json.loads(request.content)))
        return httpx2.Response(200, json=_ANSWERS[api])

    made = {"api_key": "unused", "http_client": httpx2.Client(transport=httpx2.MockTransport(provider))}
    gpt = for_openai.wrap(openai.OpenAI(**made), agent, user="una")
    claude = for_anthropic.wrap(anthropic.Anthropic(**made), agent, user="una")
    history = []
    for thing in THINGS:
        history.append({"role": "user", "content": f"Where is the {thing} kept?"})
        if api == "completions":
            gpt.chat.completions.create(model="m", messages=[{"role": "system", "content": SYSTEM}, *history])
        elif api == "responses":
            gpt.responses.create(model="m", instructions=SYSTEM, input=history)
        else:
            claude.messages.create(model="m", max_tokens=99, system=SYSTEM, messages=history)
        history.append({"role": "assistant", "content": REPLY})
    return sent


def main() -> None:
    with Hardwon(":memory:") as hardwon:
        for api in _ANSWERS:
            sent = chat(hardwon, api)
            kept = sum(
                after.startswith(before[: before.index(said) + len(said)])
                for thing, (before, after) in zip(THINGS, pairwise(sent), strict=False)
                for said in [f"Where is the {thing} kept?"]
            )
            briefed = sum(f"{thing} is kept on shelf" in it for thing, it in zip(THINGS, sent, strict=True))
            print(f"{api}: {kept} of {len(sent) - 1} requests repeat the one before; {briefed} had their own memory")


if __name__ == "__main__":
    main()
