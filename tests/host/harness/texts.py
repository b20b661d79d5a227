"""Seeded filler of the kinds that fill real sessions. Sizes are in characters."""

import struct
import zlib
from collections.abc import Callable
from random import Random

_NOUNS = (
    "basket",
    "invoice",
    "parcel",
    "voucher",
    "stock",
    "carrier",
    "receipt",
    "address",
    "tariff",
    "pallet",
)
_VERBS = ("load", "merge", "price", "reserve", "cancel", "audit", "split", "notify")
_CHINESE = (
    "库存已经更新",
    "订单等待付款",
    "请检查运费模板",
    "仓库暂时无法发货",
    "优惠券已过期",
    "退款正在处理",
    "地址校验失败",
)


def _fill(size: int, line: Callable[[], str]) -> str:
    lines: list[str] = []
    while size > 0:
        lines.append(line())
        size -= len(lines[-1]) + 1
    return "\n".join(lines)


def prose(random: Random, size: int) -> str:
    def sentence() -> str:
        first, second = random.sample(_NOUNS, 2)
        return f"We should {random.choice(_VERBS)} the {first} before anything touches the {second} again."

    return _fill(size, sentence)


def code(random: Random, size: int) -> str:
    def function() -> str:
        verb, noun, other = random.choice(_VERBS), *random.sample(_NOUNS, 2)
        return f"def {verb}_{noun}({other}):\n    return {other}.{noun}_id * {random.randrange(900)}\n"

    return _fill(size, function)


def server_log(random: Random, size: int) -> str:
    def line() -> str:
        time = f"09:{random.randrange(60):02}:{random.randrange(60):02}"
        action = f"{random.choice(_NOUNS)}.{random.choice(_VERBS)}"
        return f"{time} INFO {action} request={random.getrandbits(32):08x} took {random.randrange(400)}ms"

    return _fill(size, line)


def chinese(random: Random, size: int) -> str:
    return _fill(
        size,
        lambda: (
            "，".join(random.sample(_CHINESE, 3)) + random.choice(("。", "。", " 📦"))
        ),
    )


def anything(random: Random, size: int) -> str:
    return random.choice((prose, code, server_log, chinese))(random, size)


def noise_png(random: Random, side: int) -> bytes:
    """A square image that does not compress: about three bytes a pixel."""

    def chunk(body: bytes) -> bytes:
        return (
            struct.pack(">I", len(body) - 4)
            + body
            + struct.pack(">I", zlib.crc32(body))
        )

    pixels = b"".join(b"\0" + random.randbytes(3 * side) for _ in range(side))
    parts = (
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(pixels),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))
