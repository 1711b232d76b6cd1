"""The draft reply to one person, in their language.

`phrases` reads a language's sentences, `letter` chooses among them by the person's account, and
`writing` puts the letter into a Word file. An extract shows the same letter in English.
"""
