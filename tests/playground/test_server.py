import asyncio
import socket

import aiohttp
import pytest
from yarl import URL

from rosenblatt.cli.main import main
from rosenblatt.playground.server import listen


def status(address, **headers):
    async def fetch():
        async with aiohttp.ClientSession() as client, client.get(address, headers=headers) as reply:
            return reply.status

    return asyncio.run(fetch())


def first_reply(server, text, **options):
    async def converse():
        async with (
            aiohttp.ClientSession() as client,
            client.ws_connect(server.address + "socket", **options) as tab,
        ):
            await tab.receive_json()
            try:
                await tab.send_str(text)
            except ConnectionError:
                return None
            message = await tab.receive()
            return message.json() if message.type is aiohttp.WSMsgType.TEXT else None

    return asyncio.run(converse())


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(capsys):
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert (listener.family, host) == (socket.AF_INET, "127.0.0.1")
        assert main(["playground", "--no-browser", "--port", str(port)]) == 1
    assert f"Cannot use port {port}" in capsys.readouterr().err


def test_an_unknown_preset_is_refused_with_the_list(capsys):
    assert main(["playground", "--no-browser", "--preset", "xro"]) == 1
    names = (
        "and, adaline, logistic, xor, hidden, softmax, overfit, penalty, vanishing, relu, spiral"
    )
    assert f"no preset 'xro'. The presets are {names}." in capsys.readouterr().err


def test_other_hosts_and_origins_are_refused(server):
    port = URL(server.address).port
    assert status(server.address) == status(server.address, Host=f"localhost:{port}") == 200
    assert status(server.address, Host=f"other.invalid:{port}") == 403
    assert status(server.address + "server.py") == status(server.address + "absent.js") == 404
    for origin in ("http://other.invalid", f"http://127.0.0.1:{port + 1}", "null"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            first_reply(server, "{}", origin=origin)


def test_nonsense_is_answered_and_an_oversized_message_is_not(server):
    assert "does not understand" in first_reply(server, "not JSON")["notice"]
    assert first_reply(server, " " * 8_000_000) is None
