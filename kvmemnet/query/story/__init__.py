"""O for stories: hops over sentences, through the state of their symbols."""

from kvmemnet.query.story.hops import StoryHops

__all__ = ["StoryHops"]
