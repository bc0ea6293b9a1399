"""The address of conda-forge, which the user's rattler configuration may redirect to a mirror."""


def resolve_package_url(path: str) -> str:
    """`path` is a platform's directory and a package's file name, such as noarch/NAME.conda."""
    from rattler import Channel, Config

    config = Config.load_from_default_locations("drm")
    channel = Channel("conda-forge", config.channel_config).base_url.rstrip("/")
    mirrors = {upstream.rstrip("/"): urls for upstream, urls in config.mirrors.items()}
    return f"{(mirrors.get(channel) or [channel])[0].rstrip('/')}/{path}"
