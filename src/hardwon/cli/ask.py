"""`hardwon ask`, and the commands that say how an answer went."""

from typing import Annotated

import typer

from hardwon.cli import hints
from hardwon.cli.lessons import print_learned
from hardwon.cli.options import BaseUrl, Json, Model, Store, with_store
from hardwon.cli.output import print_json, say, short

app = typer.Typer()
EpisodeId = Annotated[str, typer.Argument(metavar="EPISODE", help="An episode's id, as `ask` prints it.")]


@app.command()
@with_store
def ask(
    store: Store,
    task: Annotated[str, typer.Argument(help="The new task.")],
    context: Annotated[str | None, typer.Option(help="The kind of work, such as blog.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
) -> None:
    """Answer a new task, and show the past ones relied on."""
    from hardwon.embedding.choice import load_meanwhile

    load_meanwhile(store.embedder)
    with store.open_agent(if_missing="refuse", model=model, base_url=base_url) as agent:
        episode = agent.begin(task, user=store.user, context=context)
        suggestion = episode.briefing.suggestion
        broken: list[str] = []
        if model:
            from hardwon.llm import LanguageModel

            writer = LanguageModel(model, base_url=base_url)
            drafted = episode.draft(lambda briefing: writer.ask(task, instructions=briefing or None).value)
            broken = [violation.message for violation in drafted.violations]
        elif suggestion:
            episode.finish(suggestion.answer)
    confidence = suggestion.confidence if suggestion and not model else None
    examples = suggestion.examples if suggestion and not model else episode.briefing.examples
    lessons = episode.briefing.lessons
    if as_json:
        answered = {"answer": episode.reply, "confidence": confidence, "episode": episode.id}
        print_json(answered | {"examples": examples, "lessons": lessons, "violations": broken})
        return
    if episode.reply is None:
        say("No answer: this agent knows no right answers yet. Learn some with `hardwon replay FILE`, or give --model.")
    else:
        say(episode.reply if confidence is None else f"{episode.reply}  (confidence {confidence:.0%})")
    sections = {
        "Still broken": broken,
        "Relied on": [
            f"{it.similarity:.2f}  {short(it.task)}  ->  {short(it.expected or it.reply or '', 40)}" for it in examples
        ],
        "Lessons": [lesson.text for lesson in lessons],
    }
    for heading, lines in sections.items():
        if lines:
            say("\n  ".join([f"\n{heading}:", *lines]))
    correction = hints.command(store, f"outcome {episode.id} --expected ANSWER")
    say(f"\nEpisode {episode.id}. If the answer is wrong:\n  {correction}")


@app.command()
@with_store
def outcome(
    store: Store,
    episode: EpisodeId,
    expected: Annotated[str | None, typer.Option(help="The right answer.")] = None,
    success: Annotated[bool | None, typer.Option("--success/--failure", help="How it went.")] = None,
    score: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
) -> None:
    """Record how an episode went, or correct that."""
    with store.open_agent(if_missing="refuse") as agent:
        agent.episodes.get(episode, user=store.user).outcome(success, score=score, expected=expected)
    say("Recorded. It counts from the next task on.")


@app.command()
@with_store
def feedback(
    store: Store,
    episode: EpisodeId,
    message: Annotated[str | None, typer.Argument(help="What the user said about the reply.")] = None,
    rating: Annotated[float | None, typer.Option(help="From 1 to 5.")] = None,
    edited: Annotated[str | None, typer.Option(help="The reply as the user rewrote it.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
) -> None:
    """Learn from a user's feedback on an episode."""
    with store.open_agent(if_missing="refuse", model=model, base_url=base_url) as agent:
        learned = agent.episodes.get(episode, user=store.user).feedback(message, rating=rating, edited=edited)
    print_learned(store, learned, as_json=as_json)
    if learned.action == "failed":
        raise typer.Exit(1)


@app.command()
@with_store
def observe(
    store: Store,
    message: Annotated[str, typer.Argument(help="What the person said.")],
    session: Annotated[str | None, typer.Option(help="The conversation that it is part of.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
) -> None:
    """Learn the rules and facts in what a person said."""
    with store.open_agent(model=model, base_url=base_url) as agent:
        learned = agent.observe(message, user=store.user, session=session)
    print_learned(store, learned, as_json=as_json)
    if learned.action == "failed":
        raise typer.Exit(1)
