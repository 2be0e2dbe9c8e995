"""`hardwon ask`, and the commands that say how an answer went."""

from typing import Annotated

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.lessons import report_learned
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import print_sections, say, short

app = Commands()
EpisodeId = Annotated[str, typer.Argument(metavar="EPISODE", help="An episode's id, as `ask` prints it.")]


@app.command()
def ask(
    store: Store,
    llm: ModelOptions,
    task: Annotated[str, typer.Argument(help="The new task.")],
    context: Annotated[str | None, typer.Option(help="The kind of work, such as blog.")] = None,
) -> Json:
    """Answer a new task, and show the past ones relied on."""
    from hardwon.embedding.choice import load_meanwhile

    load_meanwhile(store.embedder)
    with store.open_agent(llm, if_missing="refuse") as agent:
        episode = agent.begin(task, user=store.user, context=context)
        suggestion = episode.briefing.suggestion
        broken: list[str] = []
        if llm.model:
            from hardwon.llm import LanguageModel

            writer = LanguageModel(llm.model, base_url=llm.base_url)
            drafted = episode.draft(lambda briefing: writer.ask(task, instructions=briefing or None).value)
            broken = [violation.message for violation in drafted.violations]
        elif suggestion:
            episode.finish(suggestion.answer)
    confidence = suggestion.confidence if suggestion and not llm.model else None
    examples = suggestion.examples if suggestion and not llm.model else episode.briefing.examples
    lessons = episode.briefing.lessons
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
    print_sections(sections)
    correction = store.hint(f"outcome {episode.id} --expected ANSWER")
    say(f"\nEpisode {episode.id}. If the answer is wrong:\n  {correction}")
    answered = {"answer": episode.reply, "confidence": confidence, "episode": episode.id}
    return answered | {"examples": examples, "lessons": lessons, "violations": broken}


@app.command()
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
def feedback(
    store: Store,
    llm: ModelOptions,
    episode: EpisodeId,
    message: Annotated[str | None, typer.Argument(help="What the user said about the reply.")] = None,
    rating: Annotated[float | None, typer.Option(help="From 1 to 5.")] = None,
    edited: Annotated[str | None, typer.Option(help="The reply as the user rewrote it.")] = None,
) -> Json:
    """Learn from a user's feedback on an episode."""
    with store.open_agent(llm, if_missing="refuse") as agent:
        learned = agent.episodes.get(episode, user=store.user).feedback(message, rating=rating, edited=edited)
    return report_learned(store, learned)


@app.command()
def observe(
    store: Store,
    llm: ModelOptions,
    message: Annotated[str, typer.Argument(help="What the person said.")],
    session: Annotated[str | None, typer.Option(help="The conversation that it is part of.")] = None,
) -> Json:
    """Learn the rules and facts in what a person said."""
    with store.open_agent(llm) as agent:
        learned = agent.observe(message, user=store.user, session=session)
    return report_learned(store, learned)
