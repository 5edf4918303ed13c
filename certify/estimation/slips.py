def name_slips(case, claim):
    pass
