"""Everyday topics, which join a lesson to a task that shares none of its words: a nut allergy and a dinner booking."""

from hardwon.english.words import terms

_WORDS = {
    "food": """
        food eat dine dining restaurant cafe bistro bakery cuisine dish meal menu recipe cook bake breakfast brunch
        lunch dinner supper snack dessert takeaway catering grocery ingredient nutrition diet dietary allergy allergic
        intolerant vegan vegetarian pescatarian kosher halal keto gluten coeliac celiac lactose dairy nut peanut
        shellfish seafood meat pork beef spicy sugar alcohol wine drink hungry picnic""",
    "code": """
        code function method class variable argument parameter attribute module import decorator docstring annotation
        python javascript typescript java rust sql script algorithm implement refactor debug compile api array def
        snake_case camelcase indent""",
    "travel": """
        travel trip holiday vacation itinerary flight fly airline airport layover hotel hostel accommodation visit
        sightseeing tour destination cruise aisle luggage passport""",
    "clothes": """
        clothes clothing wear outfit wardrobe fashion dress shirt jacket coat trousers jeans shoe boot handbag fabric
        leather wool silk cotton""",
    "exercise": "exercise workout fitness gym cardio yoga jog hike sport injury knee wheelchair mobility",
    "money": "price cost quote invoice bill refund budget fee pay payment currency euro dollar vat tax discount",
    "calendar": "meeting calendar schedule appointment reschedule agenda availability timezone",
    "study": "learn study course lesson exam tutor lecture textbook homework",
}
_TOPIC_OF = {term: topic for topic, words in _WORDS.items() for word in words.split() for term in terms(word)[-1:]}


def topics_of(text_terms: frozenset[str]) -> frozenset[str]:
    return frozenset(_TOPIC_OF[term] for term in text_terms if term in _TOPIC_OF)
