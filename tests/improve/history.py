"""Made-up work for themes, reflection and the report to look at."""

ITEMS = ["kettle", "lamp", "sofa", "radio", "tent", "drill", "clock", "rug", "oven", "bicycle", "mirror", "desk"]
BROKEN = [f"My {item} arrived cracked and broken" for item in ITEMS]
INVOICES = [f"Please send the invoice for the {item}" for item in ITEMS]
PARCELS = [f"Where is the parcel with my {item}?" for item in ITEMS]


def record(agent, task, reply="Done.", *, user=None, steps=(), cost=None, begin=None, **outcome):
    episode = agent.begin(task, user=user, **(begin or {}))
    for step in steps:
        episode.step(**step)
    episode.finish(reply, cost=cost)
    if outcome:
        episode.outcome(**outcome)
    return episode


def misroute_breakages(agent, **options):
    """Returns the ids of the failures."""
    for task in INVOICES:
        record(agent, task, "billing", expected="billing")
    for task in PARCELS:
        record(agent, task, "shipping", expected="shipping")
    return [record(agent, task, "shipping", expected="warranty", **options).id for task in BROKEN]
