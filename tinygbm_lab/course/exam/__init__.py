"""`tinygbm course exam`: questions to do on paper, with numbers that are drawn from a seed.

question     what a question is, and what its kinds are written with
trees        the kinds on lessons 1 to 4
boosting     on lessons 5 to 7
judging      on lessons 8 to 11
networks     on lessons 12 to 17
deepgbm      on lessons 18 to 21
gbcent       on lessons 22 and 23
further      on lessons 24 to 28
choosing     which questions each student gets
pages        the paper and the key, as HTML
"""

__all__: list[str] = []
