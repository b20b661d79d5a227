//! What words mean in a server's error. A phrase beats its own words, and `*` allows any ending.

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
    // How much.
    Exceeds,
    TooMuch,
    Limit,
    Given,
    Total,
    AtLeast,
    By,
    Plus,
    Minus,
    Shrink,
    Tokens,
    Bytes,
    Chars,
    Bulk,
    // Other causes.
    Rate,
    Billing,
    Timeout,
    /// One image, field or list, which no fold makes smaller.
    Part,
    /// A validator's word for any field, or the server's own crash.
    Unrelated,
    ToolPair,
    Mismatch,
    // Structure.
    Comma,
    Stop,
    /// What follows is an id or a status.
    Code,
    /// A phrase that only looks meaningful.
    Noise,
}

use Sense::*;

pub(super) const VOCABULARY: &[(Sense, &str)] = &[
    (
        Context,
        "context|contexts|ctx|nctx|model window|token window|window size|model len*|sequence len*|seq len*|max seq*|position embeddings|\
               kv cache|上下文|窗口长度|序列长度",
    ),
    (
        Input,
        "input|inputs|prompt|prompts|message|messages|conversation|history|chat history|transcript|query|text|contents|dialog*|session|thread|\
             prefill|输入|提示词|提示|消息|对话|会话|历史|文本|内容|问题|輸入|提示詞|訊息|對話|會話|歷史|內容",
    ),
    (Request, "request|content|请求|請求"),
    (
        Body,
        "payload|body|entity|content length|post data|packet|received message|send message|請求體|请求体|请求数据|报文|请求包",
    ),
    (
        Output,
        "output|outputs|completion|response|reply|answer|generat*|max new tokens|new tokens|max completion tokens|max output tokens|max gen len|\
              maximum tokens you|maximum tokens requested|n predict|num predict|max tokens to sample|budget tokens|thinking budget|\
              finish the message|response payload|输出|生成|回复|輸出|回覆",
    ),
    (MaxTokens, "max tokens|max token|maxtokens"),
    (
        Exceeds,
        "exceed*|longer than|larger than|greater than|bigger than|more than|higher than|over the|over its|over limit|is over|went over|beyond|above|\
               surpass*|outgr*|not fit|no longer fit*|t fit|cannot fit|unable to fit|less than|fewer than|shorter than|smaller than|must be <|should be <|\
               out of range|range of|reached|hit the|hit its|>|vs|超过|超出|超越|大于|达到|已达|超過|大於|達到|已達",
    ),
    (
        TooMuch,
        "too long|too large|too big|too many|too much|too lengthy|too high|toolong|overflow*|oversize*|overlong|is full|exhausted|ran out of|out of room|\
               out of context|no room|too small|not enough|no upstream can|过长|太长|超长|过大|太大|过多|太多|超限|溢出|已满|過長|太長|過大|過多",
    ),
    (
        Limit,
        "limit|limits|limited|max|maximum|at most|up to|allowed|allows|permitted|support*|accepts|capacity|cap|capped|window|should be|must be|\
             can handle|can process|largest|available|budget|threshold|<|最大|最多|上限|限制|限额|支持|允许|范围|支援|允許",
    ),
    (
        Given,
        "requested|got|given|actual*|resulted in|contains|contained|has|have|had|provided|current*|found|received|sent|passed|submitted|used|uses|\
             needs|requires|required|estimated|but|however|yours|当前|实际|传入|请求了|包含|本次",
    ),
    (Total, "total|sum|combined|together|总|合计|之和"),
    (AtLeast, "at least|minimum|≥|至少"),
    (By, "by"),
    (Plus, "+|and|plus|加上|和|与"),
    (Minus, "−"),
    (
        Shrink,
        "reduc*|shorten*|shorter|shrink|trim|truncate|缩短|减少|精简|缩减",
    ),
    (Tokens, "token|tokens|tok|令牌|词元"),
    (Bytes, "byte|bytes|字节"),
    (Chars, "char|chars|character|characters|string|字符|字数"),
    (Bulk, "size|大小"),
    (
        Rate,
        "rate limit*|ratelimit*|rate exceeded|request rate|per min*|per sec*|per hour|per day|per week|per month|a minute|one minute|last minute|minute|minutes|hourly|\
            daily|weekly|monthly|today|this month|enqueued|tpm|tpd|tph|rpm|rpd|rps|qps|qpm|itpm|otpm|throttl*|too many requests|too many connections|please wait|slow down|again later|again in|retry after|retry in|\
            retry later|concurren*|overloaded|queue|resets|reset at|usage limit*|session limit|request limit|resource exhausted|max retries|maximum retries|retry limit|\
            频率|频繁|限流|限速|速率|并发|每分钟|每秒|每日|每天|每小时|今日|稍后|负载|请求过多|请求次数|调用次数|頻率|頻繁|每分鐘|每小時|稍後|請求過多|請求次數",
    ),
    (
        Billing,
        "quota*|credit*|balance|billing|afford|payment|spend*|funds|cost|subscription|allowance|trial|free tier|budget has|$|额度|余额|配额|欠费|充值|用量|額度|餘額|配額",
    ),
    (
        Timeout,
        "context deadline|context cancel*|deadline|timeout|timed out|time out|took too long|taking too long|took longer than|time limit|seconds|expired|超时|过期|超時|逾時",
    ),
    (
        Part,
        "image|images|pixels|dimension*|pdf|pages|audio|video|file|files|attachment*|document|upload*|tools|functions|function name|tool name|name|names|id|ids|description|schema|enum|\
            stop|header|headers|cookie*|uri|url|metadata|batch|temperature|top p|top k|logprobs|logit|cache control|nesting|depth|iterations|steps|redirects|memory|key|\
            图片|图像|文件|音频|视频|附件|工具数|圖片|檔案",
    ),
    (
        ToolPair,
        "tool call*|toolcall*|tool use*|tool result*|tool output*|tool message*|tool response*|role tool|function call*|function response*|function result*|\
                工具调用|工具结果|函数调用",
    ),
    (
        Mismatch,
        "without|followed by|must follow|corresponding|not found|unexpected|missing|preceding|preceeding|previous|duplicate*|unique|same number|\
                number of|no|mismatch*|match*|orphan*|response to|immediately|unanswered|not exist|unknown|缺少|对应|不匹配|重复|未找到|不存在",
    ),
    (
        Unrelated,
        "input should be|ensure this value|call stack|stack overflow|stack size|recursion",
    ),
    (Comma, ",|;|，|；"),
    (Stop, "¶"),
    (
        Code,
        "code|status|http|errno|request id|trace id|created|line|column|port|错误码",
    ),
    (
        Noise,
        "invalid request*|bad request*|request failed|request error|request rejected|error message|no body|response body|chat completion*|\
             context manage*|context cach*|security context|ssl context|input validation|malformed input|invalid input|model id|model name|请求失败|請求失敗|請求參數|請求錯誤|请求参数|请求错误|错误消息",
    ),
];
