"""Lists for people to page through. The work for one page is bounded, however much is stored."""
