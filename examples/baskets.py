"""The shop, with its baskets in Redis: `python baskets.py PORT REDIS_PORT [leaky]`. It needs `pip install redis`."""

import sys
import threading

import redis
from shop import Pages, Shop

POOL_SIZE = 20


class BasketShop(Shop):
    def __init__(self, port: int, redis_port: int, leaky: bool) -> None:
        super().__init__(port)
        self.RequestHandlerClass = BasketPages
        self._redis = redis.Redis("127.0.0.1", redis_port, socket_timeout=0.5, retry=None)
        self._pool, self._leaky = threading.Semaphore(POOL_SIZE), leaky

    def add_to_basket(self) -> bool:
        if not self._pool.acquire(timeout=0.1):
            return False
        try:
            self._redis.incr("basket")
        except redis.RedisError:
            if not self._leaky:  # the leaky version forgets its place in the pool on this path
                self._pool.release()
            return False
        self._pool.release()
        return True


class BasketPages(Pages):
    server: BasketShop

    def do_GET(self) -> None:
        if self.path != "/basket":
            super().do_GET()
        elif self.server.add_to_basket():
            self.reply(200, "added")
        else:
            self.reply(503, "try again")


if __name__ == "__main__":
    BasketShop(int(sys.argv[1]), int(sys.argv[2]), "leaky" in sys.argv).serve_forever()
