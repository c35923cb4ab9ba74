"""All that knows of the files that earlier releases wrote.

Each converter takes a file's state, as plain data, on to the next version.

    version_1    from version 1 to version 2
    version_2    from version 2 to version 3
    one_class    a kind of model that only files of version 2 brought
"""
