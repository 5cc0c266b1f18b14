"""The few words that counting must know in German, Spanish, Portuguese, French, Russian, Chinese, Japanese and Korean.

Without them, "thanks" and "go on" would pass for preferences. A model needs none of this.
"""

AND = r"(?:^|\s)(?:und|aber|dann|y|pero|luego|e|mas|et|mais|puis|и|но|потом|그리고)\s|然后|并且|、"
WHY = r"¿|(?:warum|wieso|por qu[eéê]|pourquoi|почему|зачем|왜)\b|为什么|なぜ"
NOT = r"\b(?:nicht|nie|niemals|kein\w*|nunca|não|jamais|pas|не|никогда)\b|不要|不用|不准|禁止|ないで|지 ?마"
# Manners and grammar, and the words by which one says to go on, to commit, or that it still fails.
FILLERS = (
    r"\b(?:bitte|danke?|vielen|auch|noch|immer|nicht|nie|niemals|kein\w*|mehr|mal|ja|das|die|der|den|dem|es|ein|eine[mnr]?"
    r"|mach|mache|weiter|funktioniert|geht|committe|pushe|behebe|fehler|arregla|corrige|erreur|erro|исправь|ошибку"
    r"|por|favor|muchas|gracias|también|siempre|nunca|el|la|los|las|lo|un|una|de|del|en|que|haz|sigue|adelante|funciona"
    r"|muito|obrigad[oa]|também|sempre|não|os|um|uma|da|pode|faz|faça|contin[uú]\w+"
    r"|merci|beaucoup|stp|svp|aussi|toujours|jamais|ne|pas|le|les|une|des|du|ça|vas|fais|marche"
    r"|пожалуйста|спасибо|тоже|всегда|никогда|не|вс[её]|ещ[её]|это|да|давай|дальше|продолж\w+|работает|закоммить)\b"
    r"|请|记得|一下|谢谢|好的|继续|提交(?:代码)?|推送|修复|还是|报错|不行|不要|不用"
    r"|続け|コミット|プッシュ|お願い|[ぁ-ん]+"
    r"|계속|진행\w*|커밋\w*|푸시\w*|고마워\w*|감사\w*|해 ?(?:줘|주세요)"
)
