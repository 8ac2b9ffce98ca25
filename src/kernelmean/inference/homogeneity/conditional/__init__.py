"""The test for samples with strata, covariates or sampling weights."""
