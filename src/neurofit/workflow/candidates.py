"""The models that a study tries."""

from dataclasses import replace
from typing import Any

from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.fitting.solvers import choose_solver, ignored_setting_findings, unused_settings
from neurofit.fronts import option_name, spelled
from neurofit.options import declared_options
from neurofit.settings import NetworkSettings, NeuronSettings, Settings
from neurofit.wording import listing

from .options import StudyRequest


def candidates_for(request: StudyRequest) -> tuple[list[Settings], list[Finding]]:
    """One model's settings, or a neuron's and then a network's; and a finding for a setting that
    none of them has. A setting that only a network has decides for the network."""
    network = replace(request.settings, verbose=False)
    kind = request.study.model
    shared = declared_options(NeuronSettings)
    own = {
        name: getattr(network, name)
        for name in shared
        if name != "activation" or name in request.stated
    }
    neuron = NeuronSettings(**own)
    network_only = [
        option_name(name)
        for name in declared_options(NetworkSettings)
        if name in request.stated and name not in (*shared, "effort")
    ]
    if kind == "neuron" and network_only:
        raise NeurofitError(
            f"A neuron has no use for {listing(network_only)}. Use {spelled('model', 'network')}."
        )
    if kind == "network" or network_only:
        return [network], []
    if kind == "neuron" or neuron.solver == "exact":
        return [neuron], ignored_setting_findings(
            {"effort": "A neuron"} if "effort" in request.stated else {}
        )
    # A setting that the network uses is not ignored, even if the neuron wins.
    validates = request.study.validation is not None
    of_neuron, of_network = (
        unused_settings(one, has_validation=validates) for one in (neuron, network)
    )
    defaults: dict[str, Any] = {
        name: shared[name].default for name in of_neuron.keys() - of_network.keys()
    }
    if not neuron.stated("alpha"):
        defaults["alpha"] = "tuned"
    if not neuron.stated_terms and choose_solver(replace(neuron, **defaults)) == "exact":
        defaults["terms"] = "auto"
    network = replace(network, terms=network.stated_terms)
    return [replace(neuron, **defaults), network], []
