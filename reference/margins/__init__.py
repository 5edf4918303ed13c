"""The stability margins of an exact loop, from the roots of rational polynomials. No frequency is sampled."""
