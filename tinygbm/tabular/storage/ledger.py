"""The state of a ledger, and of a scout's record."""

import numpy as np

from tinygbm.tabular.storage.section import Section, State
from tinygbm.tabular.updating.ledger import Ledger, Record


def ledger_state(ledger: Ledger) -> State:
    return {
        "evidence": ledger.evidence,
        "lead": ledger.lead,
        "n_terms": ledger.n_terms,
        "n_rows": ledger.n_rows,
        "record": np.array(ledger.record),
        "usual_h": ledger.usual_h,
    }


def read_ledger(section: Section) -> Ledger:
    evidence = section.array("evidence", np.float64, None)
    section.require((evidence > 0).all(), "needs evidence above 0")
    return Ledger(
        evidence,
        lead=section.array("lead", np.float64, len(evidence)),
        n_terms=section.whole("n_terms", low=1),
        n_rows=section.whole("n_rows", low=1),
        record=read_record(section),
        usual_h=section.array("usual_h", np.float64, 2),
    )


def read_record(section: Section) -> Record:
    return Record(*section.array("record", np.float64, len(Record._fields)).tolist())
