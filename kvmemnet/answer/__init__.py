"""R, response: the ways of turning what the hops read into an answer, its evidence and its confidence."""
