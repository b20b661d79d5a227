//! What words mean in a server's error.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sense {
    // What can be too large.
    Context,
    Input,
    Request,
    Body,
    Output,
    /// "max tokens": the output's reserve, or the input's limit.
    MaxTokens,
    /// One field or list, which no fold makes smaller.
    Part,
    Image,
    Images,
    // How much.
    Exceeds,
    TooMuch,
    /// Too little of the context is too much input. Too little of anything else is not.
    TooLittle,
    /// Only a text has a length: a rate or a balance has none.
    Length,
    Limit,
    Given,
    Total,
    AtLeast,
    By,
    Plus,
    Minus,
    Shrink,
    // In what.
    Tokens,
    Bytes,
    Chars,
    Pixels,
    /// The entries of a list.
    Items,
    Bulk,
    // Other causes.
    /// The server's own memory.
    Memory,
    Rate,
    /// A hint of a rate limit, which a client's wrapper may also give.
    Busy,
    /// "Try again later", which servers add to any error.
    Wait,
    Billing,
    /// A hint of billing, which a client's wrapper may also give.
    Money,
    Timeout,
    Access,
    Filter,
    Crash,
    /// A validator's word for any field.
    Validator,
    /// A parameter of the request.
    Setting,
    Invalid,
    TextOnly,
    ToolPair,
    Mismatch,
    // Structure.
    /// The sentence sums up a whole session, not this request.
    Tally,
    Failed,
    Comma,
    Colon,
    Stop,
}

use Sense::*;

/// The senses that say "too much".
pub(super) const EXCESS: &[Sense] = &[Exceeds, TooMuch];

/// Phrases by their senses, parted by `|`. A phrase beats its own words, and `*` allows any ending.
#[rustfmt::skip]
pub(super) const VOCABULARY: &[(&[Sense], &str)] = &[
    (&[Context],
        "context|contexts|ctx|nctx|model window|token window|window size|model len*|model max len*|sequence len*|seq len*|seqlen|\
         max seq*|position embeddings|positional embedding*|n positions|kv cache|kvcache|kv size|cache size|\
         cache pages|cache blocks|kv pages|kv blocks|cache allocated|cache capacity|attention window|\
         上下文|窗口长度|序列长度|コンテキスト|컨텍스트|контекст*|contexto|contexte|kontext*"),
    // How local servers say that their cache has no room for the prompt.
    (&[Context, TooMuch],
        "context shift*|ctx shift*|shift context|shift the context|shifting context|shifting is disabled|\
         find a kv slot|find kv cache slot|find a kv cache slot|find a memory slot|no kv cache slot|no kv slot|\
         space in the kv cache|out of context|out of kv cache|cannot be enqueued|not enough pages"),
    (&[Input],
        "input|inputs|input ids|token ids|prompt|prompts|message|messages|conversation|history|chat|chat history|\
         transcript|query|question|text|contents|dialog*|session|thread|prefill|sequence|n keep|\
         输入|提示词|提示|消息|对话|会话|历史|文本|内容|问题|提问|聊天记录|輸入|提示詞|訊息|對話|會話|歷史|內容|\
         入力|プロンプト|メッセージ|会話|입력|프롬프트|대화|메시지|промпт*|сообщени*|диалог*|entrada|mensaje|mensagem|eingabe"),
    (&[Request], "request|content|请求|請求|リクエスト|запрос"),
    (&[Body],
        "payload|body|entity|content length|post data|packet|frame|received message|send message larger|\
         請求體|请求体|请求数据|报文|请求包"),
    (&[Body, Exceeds], "sent message larger than|send message larger than"),
    (&[Body, TooMuch], "message too big"),
    (&[Output],
        "output|outputs|completion|response|reply|answer|generat*|max new tokens|new tokens|max completion tokens|\
         max output tokens|max gen len|maximum tokens you|maximum tokens requested|n predict|num predict|\
         max tokens to sample|budget tokens|thinking budget|finish the message|response payload|\
         输出|生成|回复|輸出|回覆|出力|출력"),
    (&[MaxTokens], "max tokens|max token|maxtokens"),
    (&[Part],
        "dimension*|pdf|pages|audio|video|file|files|attachment*|document|upload*|tools|functions|function name|\
         tool name|name|names|id|ids|description|header|headers|cookie*|uri|url|metadata|batch|nesting|depth|\
         iterations|steps|redirects|key|path|filename|argument list|command line|\
         文件|音频|视频|附件|工具数|檔案"),
    (&[Part, Memory], "memory|vram|ram|显存|内存"),
    (&[Part, Setting],
        "schema|enum|stop|temperature|top p|top k|logprobs|logit|cache control|tool choice|response format|\
         reasoning effort|stream options|frequency penalty|presence penalty|parallel tool calls|seed"),
    (&[Image], "image|picture|screenshot|image url"),
    (&[Images], "images|pictures|media|data uri|图片|图像|圖片|画像"),
    (&[Images, Items], "number of images|image count|images count|image number|图片数量|图片数|图片个数|张图片|张图|圖片數量"),
    (&[Images, Items, TooMuch], "too many images|too many image|too much media|图片过多|图片太多"),

    (&[Exceeds],
        "exceed*|larger than|greater than|bigger than|more than|higher than|over the|over its|over limit|is over|\
         went over|grown past|grew past|goes past|beyond|above|surpass*|outgr*|not fit|no longer fit*|t fit|cannot fit|unable to fit|less than|\
         fewer than|smaller than|must be <|should be <|out of range|range of|reached|hit the|hit its|>|vs|\
         超过|超出|超越|大于|达到|已达|小于|超過|大於|達到|已達|超え|초과|превыш*|превыс*|excede*|supera*|ultrapass*|\
         d é pass*|berschr*"),
    (&[Tokens, Exceeds], "more tokens than"),
    (&[Exceeds, Length], "longer than|shorter than"),
    (&[TooMuch],
        "too large|too big|too many|too much|too high|overflow*|oversize*|is full|context full|exhausted|ran out of|\
         out of room|no room|any room|enough room|no upstream can|\
         过大|太大|过多|太多|超限|溢出|已满|過大|過多|大きすぎ"),
    (&[TooLittle], "too small|not enough|not large enough|no space|insufficient|no available|no free|不足|不够"),
    // A scanner's "token too long" counts no tokens.
    (&[TooMuch, Length],
        "too long|too lengthy|toolong|overlong|overlength|token too long|token is too long|\
         过长|太长|超长|過長|太長|超長|長すぎ|너무 깁|너무 길|слишком длин*|demasiado larg*|muito long*|trop long*|zu lang"),
    (&[Length], "length|len|长度|長度"),
    (&[Limit],
        "limit|limits|limited|max|maximum|at most|up to|allowed|allows|permitted|support*|accepts|\
         capacity|cap|capped|window|should be|must be|can hold|only holds|holds only|can handle|can process|largest|available|budget|threshold|<|\
         最大|最多|最长|上限|限制|限额|支持|允许|范围|支援|允許|최대"),
    (&[Given],
        "requested|got|given|actual*|resulted in|contains|contained|has|have|had|provided|current*|found|received|\
         sent|passed|submitted|used|uses|needs|requires|required|estimated|but|however|yours|\
         当前|实际|传入|请求了|包含|本次"),
    (&[Total], "total|sum|combined|together|总|合计|之和"),
    (&[AtLeast], "at least|minimum|≥|must be greater than|must be longer than|must contain more than|至少"),
    (&[By], "by"),
    (&[Plus], "+|and|plus|加上|和|与"),
    (&[Minus], "−"),
    (&[Shrink],
        "reduc*|shorten*|shorter|shrink|trim|truncate|compress|compact|condense|decrease|\
         remove some|delete some|remove old*|remove earlier|consider summari*|please summari*|\
         缩短|减少|精简|缩减|压缩|删减|縮短|減少|壓縮"),

    (&[Tokens], "token|tokens|tok|jetons|令牌|词元|トークン|토큰|токен*"),
    (&[Tokens, Context], "tokens per request"),
    (&[Output, Tokens], "output tokens per request|completion tokens per request"),
    (&[Bytes], "byte|bytes|字节"),
    (&[Chars], "char|chars|character|characters|string|字符|字数"),
    (&[Pixels], "pixel|pixels|px|megapixel*|resolution|width|height|像素|分辨率"),
    (&[Items], "items|array|elements"),
    (&[Input, Items], "number of messages|message count|messages count|消息数量|消息条数|对话轮数"),
    (&[Input, Items, TooMuch], "too many messages"),
    (&[Bulk], "size|大小"),

    (&[Rate],
        "rate limit*|ratelimit*|rate exceeded|request rate|token rate|per min*|per sec*|per hour|per day|per week|\
         per month|a minute|one minute|last minute|hourly|daily|weekly|monthly|this month|enqueued|\
         tpm|tpd|tph|rpm|rpd|rps|qps|qpm|itpm|otpm|throttl*|too many requests|too many connections|slow down|\
         usage limit*|session limit|request limit|resource exhausted|tokens min|\
         频率|频繁|限流|限速|速率|每分钟|每秒|每日|每天|每小时|请求过多|请求次数|调用次数|\
         頻率|頻繁|每分鐘|每小時|請求過多|請求次數|レート制限|분당|в минуту|por minuto|par minute|pro minute"),
    (&[Busy],
        "minute|minutes|hour|hours|today|concurren*|overloaded|busy|queue|resets|reset at|no slot|no slots|\
         slot unavailable|并发|今日|负载|繁忙"),
    (&[Wait], "please wait|again later|again in|retry after|retry in|retry later|稍后|稍後"),
    (&[Billing],
        "quota*|credit*|balance|afford|payment|funds|allowance|budget has|spending|paid account|\
         额度|余额|配额|欠费|充值|額度|餘額|配額|квот*|баланс*|cuota"),
    (&[Money], "billing|spend|spent|cost|subscription|trial|free tier|$|this key|this account|用量|套餐"),
    (&[Exceeds, Money], "reached your|hit your|exceeded your"),
    (&[Timeout],
        "context deadline|context cancel*|deadline|timeout|timed out|time out|took too long|taking too long|\
         for too long|waited too long|took longer than|time limit|seconds|超时|逾時"),
    (&[Access],
        "unauthori*|unauthenticated|authentication|forbidden|permission*|access denied|api key|apikey|expired|\
         access token|auth token|bearer token|refresh token|invalid token|model not found|unknown model|no such model|\
         invalid model|model does not exist|model not exist|鉴权|认证|无权|权限|过期|密钥|模型不存在|令牌数量限制"),
    (&[Filter],
        "content filter*|content policy|content management|usage polic*|safety|moderation|flagged|\
         inappropriate|content exists risk|敏感|违规|不安全|审核"),
    (&[Crash], "call stack|stack overflow|stack size|recursion|integer overflow|left on device|gpu memory utilization"),
    (&[Validator], "input should be|ensure this value"),
    (&[Setting], "role|roles|signature|reasoning content|thinking|system message|tool definition*"),
    (&[Setting, Invalid],
        "unsupported param*|unknown param*|unrecognized|unknown field|unknown name|unknown variant|extra inputs|\
         missing field|field required|missing required|unsupported value|unexpected keyword"),
    (&[Invalid],
        "invalid|not valid|unsupported|not supported|not support|not allowed|must|cannot be|malformed|corrupt*|\
         decod*|truncated|not process|unable to process|not identify|cannot identify|not match|\
         无效|不支持|不合法|非法|损坏|无法解析|解析失败"),
    (&[TextOnly],
        "not support image input*|not support images|t support images|t support image input*|not support vision|\
         t support vision|not a multimodal|not multimodal|image input is not supported|images are not supported|\
         image inputs are not supported|vision is not supported|no endpoints found that support image*|\
         unknown variant image url|image url is only supported|不支持图片输入|不支持图像输入|不支持多模态"),
    (&[ToolPair],
        "tool call*|toolcall*|tool use*|tool result*|tool output*|tool message*|tool response*|role tool|\
         function call*|function response*|function result*|工具调用|工具结果|函数调用"),
    (&[Mismatch],
        "without|followed by|must be followed|must follow|corresponding|not found|unexpected|missing|preceding|\
         preceeding|previous|duplicate*|unique|same number|number of|no|mismatch*|match*|orphan*|response to|\
         immediately|unanswered|not exist|unknown|缺少|对应|不匹配|重复|未找到|不存在"),

    (&[Failed],
        "fail*|error|exception|unable to|could not|couldn t|request failed|request error|request rejected|\
         error message|失败|错误|异常|请求失败|请求错误|错误消息|失敗|錯誤|請求失敗|請求錯誤"),
    (&[Tally], "usage|so far|cumulative|累计"),
    // An offer's figures are no more this request's than a tally's are.
    (&[Stop, Tally], "upgrade for|upgrade to"),
    (&[Comma], ",|;|，|；|please"),
    (&[Colon], ":|："),
    (&[Stop], "¶"),
    // Phrases that only look meaningful.
    (&[],
        "more than one|more than once|invalid request*|bad request*|invalid param*|invalid argument|no body|response body|chat completion*|\
         generate content|generation error|context manage*|context cach*|security context|ssl context|\
         input validation|malformed input|invalid input|model id|model name|request id|trace id|session id|\
         conversation id|message id|max retries exceeded|maximum retries exceeded|max retries reached|max retries|\
         maximum retries|retry limit exceeded|retry limit reached|exceeded retry limit|retries exhausted|\
         retries exceeded|too many retries|exceeded max retries|exceeded maximum retries|\
         max attempts reached|concurrent futures|請求參數|请求参数"),
];
