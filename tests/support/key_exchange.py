"""The server's side of the exchange in which a client with no key gets one."""

import os
import time
from hashlib import sha1

import rsa
from telethon import functions, helpers, password, types
from telethon.crypto import AES, AuthKey
from telethon.crypto.rsa import _compute_fingerprint
from telethon.extensions import BinaryReader

# The one prime that Telethon takes without a slow test.
PRIME = bytes(next(each for each in password.check_prime_and_good.__code__.co_consts if len(str(each)) > 1000))

_P, _Q = 2**1279 - 1, 2**768 + 183  # known primes, since making an RSA key takes many seconds
_PUBLIC = rsa.PublicKey(_P * _Q, 65537)
# A client runs this first, since it knows only the real Telegram's public keys.
TRUST_THE_SERVER = f"from telethon.crypto import rsa; rsa.add_key({_PUBLIC.save_pkcs1()!r}, old=False)"


class KeyExchange:
    key = None

    def answer(self, request):
        p = int.from_bytes(PRIME)
        if isinstance(request, functions.ReqPqMultiRequest):
            return types.ResPQ(request.nonce, 1, (1009 * 1013).to_bytes(8), [_compute_fingerprint(_PUBLIC)])
        nonces = request.nonce, request.server_nonce
        if isinstance(request, functions.ReqDHParamsRequest):
            private = pow(_PUBLIC.e, -1, (_P - 1) * (_Q - 1))
            self._theirs = _unhashed(pow(int.from_bytes(request.encrypted_data), private, _PUBLIC.n).to_bytes(255))
            self._cipher = helpers.generate_key_data_from_nonce(request.server_nonce, self._theirs.new_nonce)
            self._secret = int.from_bytes(os.urandom(256))
            ours = pow(3, self._secret, p).to_bytes(256)
            inner = bytes(types.ServerDHInnerData(*nonces, 3, PRIME, ours, int(time.time())))
            return types.ServerDHParamsOk(*nonces, AES.encrypt_ige(sha1(inner).digest() + inner, *self._cipher))
        inner = _unhashed(AES.decrypt_ige(request.encrypted_data, *self._cipher))
        self.key = AuthKey(pow(int.from_bytes(inner.g_b), self._secret, p).to_bytes(256))
        return types.DhGenOk(*nonces, self.key.calc_new_nonce_hash(self._theirs.new_nonce, 1))


def _unhashed(data):
    return BinaryReader(data[20:]).tgread_object()
