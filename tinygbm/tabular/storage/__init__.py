"""The model file: settings as JSON, plus named arrays. docs/model-file.md describes the format.

A fitted object is first turned into its *state*: nested dicts and lists, of numbers, text and
arrays. Each family of models writes its own state, in a module called `storage`.

    model_file    `save` and `load`
    estimators    the state that all estimators have
    reader        the state of the frame reader
    foresight     the state of a trend, and of intervals
    memory        the state of what an estimator remembers for its updates
    ledger        the state of the evidence behind some weights
    rows          the state of some rows' cells
    values        the state of a plain value, such as a parameter or a label
    section       reading a state, with a check of every key
    own_classes   finding the classes that a user has derived from ours
    archive       from a state to a zip file, and back
    atomic        replacing a file in one step
    older/        all that knows of files of earlier versions
"""
