"""What hardwon knows of English: a lexicon, a stemmer, everyday topics and words about time."""
