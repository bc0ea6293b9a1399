"""The address of conda-forge, which the user's rattler configuration may redirect to a mirror."""

from importlib import import_module


def resolve_package_url(path: str) -> str:
    """`path` is a platform's directory and a package's file name, such as noarch/NAME.conda."""
    rattler = import_module("rattler")  # an import statement would put its version in cache keys
    config = rattler.Config.load_from_default_locations("drm")
    channel = rattler.Channel("conda-forge", config.channel_config).base_url.rstrip("/")
    mirrors = {upstream.rstrip("/"): urls for upstream, urls in config.mirrors.items()}
    return f"{(mirrors.get(channel) or [channel])[0].rstrip('/')}/{path}"
