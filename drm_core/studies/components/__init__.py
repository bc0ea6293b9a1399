"""The component study: which part of a translation pipeline is worth improving?"""
