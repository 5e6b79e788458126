"""The commonest function words of each language. Ranking passes over them; quoted phrases do not."""

# ruff: noqa: RUF001
CLITIC = "\u02bc"  # begins the second half of an English contraction, as in we'll

# They say what kind of answer is wanted, and seldom stand near it.
QUESTION_WORDS = {
    "da": "hvad hvem hvilken hvilke hvor hvornår hvorfor hvordan",
    "de": "was wer wen wem welche welcher welches wann wo warum wie",
    "en": "what which who whom whose when where why how",
    "es": "qué quién quiénes cuál cuáles cuándo dónde cómo",
    "fi": "mikä mitä kuka milloin missä miksi miten",
    "fr": "quoi quel quelle quels quelles quand où pourquoi comment",
    "it": "chi quale quali quando dove perché come",
    "nl": "wat wie welk welke wanneer waar waarom hoe",
    "no": "hva hvem hvilken hvilke hvor når hvorfor hvordan",
    "pt": "quem qual quais quando onde como",
    "ru": "что кто какой какая какие когда где почему как",
    "sv": "vad vem vilken vilket vilka när varför hur",
}
_FUNCTION_WORDS = {
    "ca": "a al als amb de del dels el els en es és i l la les d no o per però que un una",
    "cs": "a aby ale by byl byla bylo do i je jsem jsou k na ne o od po pro s se si ten to u v ve z za že",
    "da": "af at de den der det du en er et for fra han har hun i ikke jeg med men og om på som til var vi",
    "de": "aber als am an auch auf aus bei bin bis da dann das dass dem den der des die dies diese doch du "
    "ein eine einem einen einer eines er es für haben hat hatte ich ihr im in ist ja man mit nach "
    "nicht noch oder sich sie sind so um und uns vom von war waren wenn werden wir wird wurde zu zum "
    "zur",
    "en": "a about also am an and any are as at be been being but by can could did do does for from had has "
    "have he her him his i if in into is it its many may me might much my no not of on or our she "
    "should so some such than that the their them then there these they this those to us was we were "
    "will with would you your arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt "
    "wasnt werent wont wouldnt",
    "es": "a al como con de del el él ella en era es esa ese esta está este fue ha la las le lo los me mi "
    "no o para pero por que se si son su sus te un una y ya yo",
    "fi": "ei että he hän ja jos kun me minä mutta ne niin oli olla on ovat se sinä tai te tämä",
    "fr": "à a au aux avec c ce ces cette d dans de des du elle en est et il ils j je l la le les m mais me "
    "n ne nous on ont ou par pas pour qu que qui s sa se ses son sont sur t tu un une vous y",
    "it": "a ad al alla che ci con d da dal dei del dell della di e è gli ha ho i il in io l la le lo ma mi "
    "ne nel nella non o per si sono su un una uno",
    "nl": "aan als bij dan dat de die dit een en er had heb heeft het hij ik in is je maar met naar niet of "
    "om ook op te uit van voor was we ze zijn",
    "no": "at av de den det du en er et for fra han har hun i ikke jeg med men og om på som til var vi å",
    "pl": "a ale by był była było co do i jak jest na nie o od po się są ten to w z za że",
    "pt": "a à ao as com da das de do dos e é ela ele em eu foi mas me na não nas no nos o os ou para por "
    "que se seu sua um uma",
    "ru": "а бы был была были было в во вы да для же за и из или к мы на не но о он она они от по с со так "
    "то ты у это я",
    "sv": "att av de den det du en ett för från han har hon i inte jag med men och om på som till var vi är",
}
_CLITICS = [CLITIC + ending for ending in ("s", "d", "m", "ll", "re", "ve")]


def stop_words(language: str) -> frozenset[str]:
    return frozenset(
        [*f"{_FUNCTION_WORDS.get(language, '')} {QUESTION_WORDS.get(language, '')}".split(), *_CLITICS]
    )
