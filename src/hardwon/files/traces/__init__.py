"""Read traces and chat exports, known by their content.

`records` finds the objects of a format in a file. One module for each format turns them into `spans`, with the help of
`conventions` and `payloads`, and `runs` puts a trace's spans together as the runs of an agent.
"""
