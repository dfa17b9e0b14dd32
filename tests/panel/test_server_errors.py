"""An error in the panel's own code reaches the page, which would otherwise wait for ever."""

import asyncio

import pytest
from aiohttp import ClientSession, WSCloseCode

from keyrig.panel import address
from keyrig.panel.server import Server
from tests.controller.waiting import PATIENCE_S


def talk(server, conversation):
    async def run():
        with address.listen(0) as listener:
            url, runner = address.url_of(listener), await server.start(listener)
            async with (
                ClientSession() as session,
                session.ws_connect(f"{url}socket", origin=url[:-1]) as page,
            ):
                await page.receive_json()  # the greeting
                result = await conversation(page)
            await runner.cleanup()
            return result

    return asyncio.run(asyncio.wait_for(run(), PATIENCE_S))


@pytest.fixture
def broken(mocker):
    return mocker.Mock(**{f"{method}.side_effect": MemoryError for method in ("step_page", "updates")})


def test_a_replay_that_fails_is_answered(broken, capsys):
    async def open_one(page):
        await page.send_json({"type": "open", "name": "any.csv"})
        return await page.receive_json()

    text = "the panel could not answer a page: MemoryError()"
    assert talk(Server(broken), open_one) == {"type": "error", "text": text}
    assert capsys.readouterr().err == f"keyrig: {text}\n"


def test_a_page_that_can_no_longer_follow_the_rig_is_closed(broken):
    async def listen(page):
        return [message.json()["type"] async for message in page], page.close_code

    assert talk(Server(broken, broken), listen) == (["error"], WSCloseCode.INTERNAL_ERROR)
