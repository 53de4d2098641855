"""Studies: each tests a paper's claims against a control. This list is read without JAX."""

STUDIES = {
    "td3": "Twin critics overestimate less than one critic",
    "es-noise": "Constant, linear, exponential and plateau-driven noise on MountainCar",
}
