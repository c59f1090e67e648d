"""The words that price files use, by language. Case, accents and punctuation do not matter."""

# ruff: noqa: RUF001

from __future__ import annotations

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=1 << 16)
def key(text: str) -> str:
    """A word as it is looked up: its letters and digits, in lower case and without accents."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("\u0131", "i").replace("ł", "l"))
    return "".join(character for character in plain if character.isalnum())


# For each field, tiers of names. A name in an earlier tier wins: `Close` before `Last` before
# `Price`.
HEADERS: dict[str, tuple[str, ...]] = {
    "date": (
        """date, dates, trade date, trading date, trading day, trade day, price date, quote date,
        session date, business date, market date, exchange date, observation date, as of date,
        effective date, nav date, valuation date, dlycaldt, datadate, traddt, date1, dtyyyymmdd,
        datum, handelstag, handelsdatum, fecha, data, data pregão, data do pregão, séance,
        date de cotation, dato, päivämäärä, päivä, pvm, tarih, дата, дата торгов, ημερομηνία,
        tanggal, tarikh, ngày, วันที่, तारीख, दिनांक, تاريخ, التاريخ, תאריך,
        日期, 交易日期, 交易日, 日付, 日付け, 年月日, 取引日,
        날짜, 일자, 거래일, 거래일자, 기준일""",
        """datetime, timestamp, day, dt, as of, time open, open time, gmt time, local time,
        snapped at, ch timestamp, ts event, tag, jour, día, giorno, dag, dzień, 时间, 時間, 日時""",
        "time, period, time period, session, index, unix, unix time, epoch, ts, zeit, время",
    ),
    "ticker": (
        """ticker, symbol, ticker symbol, stock symbol, trading symbol, tic, sym, ric, tckrsymb,
        ts code, secid, ch symbol, stock code, security code, act symbol, trading code,
        símbolo, symbole, simbolo, symbool, sembol, kürzel, codneg, nemotécnico, тикер, mã ck,
        股票代码, 证券代码, 股票代號, 證券代號, 銘柄コード, 종목코드""",
        """code, instrument, security, stock, scrip, scrip code, sc code, asset, pair, permno,
        código, codice, kod, код, ativo, papel, hisse,
        hisse kodu, walor, emisora, 代码, 代號, コード""",
        "isin, isin code, code isin, cusip, sedol, wkn",
        """name, company, company name, stock name, security name, index name, fund, id, index,
        nombre, nome, nom, naam, nazwa, 名称, 股票名称, 銘柄名, 종목명""",
    ),
    "open": (
        """open, opening, open price, opening price, price open, px open, open prc, opnpric, first,
        open value, open index value, day open, openp, prcod, ch opening price,
        eröffnung, eröffnungskurs, eroeffnung, eröffn,
        erster, erster kurs, erster preis, ouverture, ouv,
        premier, cours d'ouverture, apertura, precio de apertura, abertura, preço de abertura,
        openingskoers, öppning, öppningskurs, öppen, åpning, åpningskurs, åbning, åbningskurs, åben,
        avaus, avauskurssi, otwarcie, kurs otwarcia, otevření, nyitó, deschidere, açılış,
        açılış fiyatı, открытие, откр, цена открытия, άνοιγμα, pembukaan, buka, mở, mở cửa,
        giá mở cửa, ราคาเปิด, เปิด, खुला, افتتاح, الافتتاح, פתיחה, שער פתיחה,
        开盘, 开盘价, 開盤, 開盤價, 開市, 始値, 시가, 오픈""",
    ),
    "high": (
        """high, highest, high price, highest price, price high, px high, hghpric, max, maximum, hi,
        day high, daily high, high value, high index value, prchd, ch trade high price, high 1,
        maxpric,
        hoch, tageshoch, höchst, höchstkurs, hoechst, plus haut, haut, máximo, máxima, máx,
        precio máximo, preço máximo, massimo, prezzo massimo, hoog, hoogste, högst, högsta,
        högsta kurs, høy, høyest, høyeste, høj, højeste, ylin, korkein, najwyższy, maks, maksimum,
        kurs maksymalny, kurs max, maxim, yüksek, en yüksek, максимум, макс, υψηλό, tertinggi, cao,
        cao nhất, giá cao nhất, สูงสุด, ราคาสูงสุด, उच्च, أعلى, الأعلى, عالي, גבוה,
        最高, 最高价, 最高價, 高, 高値, 고가""",
    ),
    "low": (
        """low, lowest, low price, lowest price, price low, px low, lwpric, min, minimum, lo,
        day low, daily low, low value, low index value, prcld, ch trade low price, low 1, minpric,
        tief, tagestief, tiefst, tiefstkurs, plus bas, bas, mínimo, mínima, precio mínimo,
        preço mínimo, prezzo minimo, laag, laagste, lägst, lägsta, lägsta kurs, lav, lavest,
        laveste, alin, matalin, najniższy, kurs minimalny, kurs min, minim, düşük, en düşük,
        минимум, мин, χαμηλό, terendah, thấp, thấp nhất, giá thấp nhất, ต่ำสุด, ราคาต่ำสุด, निम्न,
        أدنى, الأدنى, منخفض, נמוך, 最低, 最低价, 最低價, 低, 安値, 저가""",
    ),
    "close": (
        """close, closing, close price, closing price, price close, close last, px last, px close,
        clspric, close value, closing value, close index value, day close, official close, prccd,
        closep,
        unadjusted close, dlyclose, ch closing price, close close price adjusted for splits,
        schluss, schlusskurs, schlusspreis, clôture, cours de clôture, clot, fermeture, cierre,
        precio de cierre, precio cierre, fechamento, fecho, preço de fechamento, chiusura,
        prezzo di chiusura, slot, slotkoers, sluiting, stängning, stängningskurs, slutkurs,
        sluttkurs, lukkekurs, luk, päätös, päätöskurssi, zamknięcie, kurs zamknięcia, závěr,
        závěrečný kurz, záró, záróár, închidere, kapanış, kapanış fiyatı, закрытие, закр,
        цена закрытия, κλείσιμο, penutupan, tutup, đóng cửa, giá đóng cửa, ราคาปิด, ปิด, बंद,
        إغلاق, الإغلاق, اغلاق, סגירה, שער סגירה, שער נעילה,
        收盘, 收盘价, 收盤, 收盤價, 收市, 收市價, 終値, 종가""",
        """last, last price, last trade, last traded price, last sale, ltp, settle, settlement,
        settlement price, settle price, nav, nav per share, net asset value, trdprc 1, lastpric,
        zuletzt, letzter, letzter kurs, letzter preis, dernier, dernier cours, último,
        último precio, último preço, ultimo prezzo, laatste, senaste, senast, siste, sist, sidste,
        seneste, viimeisin, viim,
        ostatnio, ostatni, poslední, utolsó, şimdi, son fiyat, последняя,
        последняя цена, посл, τελευταία, terakhir, lần cuối, ล่าสุด, آخر سعر, שער אחרון,
        最新价, 单位净值, 基準価額, 현재가""",
        """price, prices, share price, stock price, unit price, prc, dlyprc, rate, quote,
        kurs, preis, cours, prix, valeur liquidative, precio, cotización, preço, cotação, prezzo,
        quotazione, koers, prijs, pris, kurssi, hinta, cena, kurz, árfolyam, preț, fiyat, цена,
        курс, ціна, τιμή, harga, giá, ราคา, मूल्य, السعر,
        שער, מחיר, 价格, 價格, 価格, 株価, 가격""",
        "value, index value, index level, level, obs value, wert, valeur, valor, valore, значение",
    ),
    "adj_close": (
        """adj close, adjusted close, close adj, close adjusted, adj close price, adjusted,
        adjusted close price, adjusted closing price, adj price, adjusted price,
        adj close adjusted close price adjusted for splits and dividend and/or capital gain
        distributions,
        adj schluss, adj schlusskurs, bereinigter schlusskurs, clôture ajustée, cours ajusté,
        cours de clôture ajusté, cierre ajustado, cierre ajus, fechamento ajustado, fech ajustado,
        chiusura aggiustata, chiusura rettificata, chiusura agg, düzeltilmiş kapanış,
        复权收盘价, 复权价, 經調整收市價, 調整後收盤價,
        調整後終値, 終値調整値, 수정종가, 수정주가""",
    ),
    "volume": (
        """volume, vol, total volume, trading volume, traded volume, trade volume, share volume,
        px volume, shares traded, no of shares, number of shares, total traded quantity,
        total trade quantity, tottrdqty, ttl trd qnty, ttltradgvol, cshtrd, dlyvol,
        acvol uns, fininstrmqty,
        volumen, stück, stücke, stuecke,
        stückzahl, umsatz in stück, volumi, volym, volum, volyymi, wolumen,
        wol, objem, hacim, hac, объём, объем торгов, όγκος, kl, khối lượng, ปริมาณ, मात्रा,
        الحجم, حجم, נפח, 成交量, 交易量, 成交股數, 出来高, 売買高, 거래량""",
        "quantity, qty, quantité, quantidade, cantidad, títulos, titres, aantal, antal, antall",
        "tick volume, tickvol",
    ),
    "split_factor": (
        """split, splits, stock split, stock splits, split factor, split ratio, split coefficient,
        aktiensplit, desdobramento, 株式分割""",
    ),
    "dividend": (
        """dividend, dividends, div cash, dividend amount, ex dividend, cash dividend,
        dividende, dividenden, dividendes, dividendo, dividendos, dywidenda, utdelning, temettü,
        дивиденды, 股息, 分红, 配当, 配当金, 배당금""",
    ),
}

# These are tickers too, so they count only in a header that also has a high and a low.
TERSE_HEADERS = {
    "t": "date", "d": "date", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume",
    "son": "close",
}  # fmt: skip

# Figures that are neither a close nor, alone or as part of a header, a ticker.
OTHER_HEADERS = """change, chg, change percent, pct change, return, returns, log return, var,
    variation, prev, previous, pre, bid, ask, mid, adj, avg,
    average, vwap, turnover, trades, amount,
    spread, market cap, aum, tna, ret, ytd, ycp,
    open interest, openint, net, diff, total, year, month, no, unnamed 0"""

# Beside one of these, "Price" is what an order was filled at, and not the day's close.
TRADE_HEADERS = "side, buy/sell, action, transaction type, trade type, order id, commission, fees"

CURRENCIES = """USD EUR GBP GBX JPY CNY RMB HKD TWD KRW INR PKR CHF CAD AUD NZD SGD SEK NOK DKK PLN
    CZK HUF RON TRY RUB BRL MXN ARS CLP ZAR ILS SAR AED IDR MYR THB VND USDT TL Rs"""

# Written beside a price, as are currency signs and three-letter codes.
MONEY = "usdt gbp руб lei rs rp rm kr zł kč ft tl fr p r 円 元 원"

# One line a language. An abbreviation belongs to the first month here that it begins.
MONTHS = """
january february march april may june july august september october november december
januar februar märz april mai juni juli august september oktober november dezember
jänner feber mrz april mai juni juli august september oktober november dezember
janvier février mars avril mai juin juillet août septembre octobre novembre décembre
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
januari februari maart april mei juni juli augustus september oktober november december
januari februari mrt april maj juni juli augusti setiembre oktober november desember
januari februari marts april mei juni juli agustus september oktober november desember
stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
styczeń luty marzec kwiecień maj czerwiec lipiec sierpień wrzesień październik listopad grudzień
ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
января февраля марта апреля мая июня июля августа сентября октября ноября декабря
январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
tammikuuta helmikuuta maaliskuuta huhtikuuta toukokuuta kesäkuuta heinäkuuta elokuuta syyskuuta \
lokakuuta marraskuuta joulukuuta
"""

WEEKDAYS = """monday tuesday wednesday thursday friday saturday sunday
    montag dienstag mittwoch donnerstag freitag samstag sonntag
    lundi mardi mercredi jeudi vendredi samedi dimanche
    lunes martes miércoles jueves viernes sábado domingo segunda terça quarta quinta sexta feira
    lunedì martedì mercoledì giovedì venerdì sabato domenica
    maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
    måndag tisdag tirsdag onsdag torsdag fredag lördag söndag"""

# What stands between the parts of a date: 3rd of May, 3 de mayo, 2021年5月3日
DATE_FILLERS = "st nd rd th of er de del den г года r 年 月 日 년 월 일"

# Abbreviations after a number, and their power of ten.
MULTIPLES = {
    3: "k tsd тыс к 千 천", 4: "万 萬 만", 5: "lakh", 6: "m mn mm mio mln млн м 百万 백만",
    7: "cr crore", 8: "亿 億 억", 9: "b bn md mrd mld млрд", 12: "t",
}  # fmt: skip
