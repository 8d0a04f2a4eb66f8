"""The words that the post reader knows, by kind. A * stands for any ending."""

_WORDS = {
    "entry": "entry entries entrys enter entering ep limits accumulat* вход* войд* твх заход* захожу набор набираем",
    "more": "dca average averaging rebuy safety add добор* усредн* докуп*",
    "current": "cmp now current ask price rate market цена рыночный рынок текущая",
    "target": """target* tp tps t tgt* tg takeprofit* take takes goal goals exit objective*
        т цель цели целей целев* тейк* таргет* тп фиксация фиксации фиксируем выход выхода""",
    "stop": "stop stops stoplos* sl st stp invalidation стоп стопа стопу стопом стоплос* сл",
    "leverage": "leverag* leverege laverage levrage lev lvg cross isolated плеч* кросс изолир*",
    "long": "long longing лонг длинная длинную",
    "short": "short shorting шорт короткая короткую",
    "buy": "buy buying покуп* купить",
    "sell": "sell selling продаж* продаем продаю продать",
    "open": "open opening открыт* открой* открыва* берем беру",
    # Like 🎯, a label of targets only where there is no other.
    "cue": "close закрыть закройте закрываем",
    "coin": "coin pair symbol asset ticker token name монета пара пару актив токен тикер",
    # Labels of numbers that are not the signal's prices.
    "aside": """ote support resistance risk volume margin amount size balance deposit capital liquidation liq trailing
        score id rsi atr ema confidence rr timeframe tf accuracy time duration
        риск маржа банк депозит капитал объем выделил выделяю сумма ликвидация поддержка сопротивление трейлинг срок""",
    "result": """hit hits achieved reached done closed canceled cancelled completed smashed filled stopped booked
        invalidated expired result congrats congratulations
        взят* взяли забрали достигнут* достигли сработал* закрыт закрыта закрыты закрыли отменен* отмена отменяем
        выполнен* выбило отработал* итог неактуал* актуально""",
    "update": "update updated обновление",
    "gain": "profit profits pnl gain gains roi прибыль профит",
    "condition": "after once when if until before после при если когда",
    "move": "move moving trail shift перенос* перевод* переставля*",
    # Words that may stand between a label and its prices.
    "filler": """zone zones range area point points level levels order orders limit at around between from to and or
        with below above under over near about the a in on is here only spot candle closes closing daily hourly weekly
        usdt usd usdc loss term first second third final last next main hard soft mid then
        зон* диапазон* точка точки уровн* уровень по цене цены от до и или в на с за около ниже выше под над районе
        рынку текущих текущим лимит* ордер ордером позици* закрытие свечи доллар* перв* втор* трет*""",
}
SIDES = {"long", "short", "buy", "sell"}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}


def kind_of(word: str) -> str | None:
    word = word.lower()
    forms = (word, *(f"{word[:length]}*" for length in range(min(len(word), 12), 2, -1)))
    return next((_KINDS[form] for form in forms if form in _KINDS), None)
