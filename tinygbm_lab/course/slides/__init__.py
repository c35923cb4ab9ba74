"""`tinygbm course slides`: slides that are made from the lessons' own source.

blocks       a lesson as a list of paragraphs, formulas, pictures and code
running      running its code, for the results
deck         which of those go on which slide, in which steps, and with which notes
page         the slides as one web page, with deck.css and deck.js
"""

__all__: list[str] = []
