"""Topics: saved queries that are learnt from examples.

`model` learns one from embeddings, `scoring` ranks a collection by it, and `saved` is
`Collection.topics`.
"""
