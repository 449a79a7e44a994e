"""The released path of `crib_env.encoders.feature_layout`. Nothing in the project imports it."""

from crib_env.encoders.feature_layout import *  # noqa: F403
